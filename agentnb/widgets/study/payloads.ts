// The shapes of what payloads.py, widget.py and page.py send. Tasks and repeats go by number.

import type { Choices, InitialView, SavedResponses } from "../explorer/payloads.ts";

export type Table = [title: string, columns: string[], rows: string[][]];

/** How a sample ended: its score, or why it has none. It is null if it has not been run. */
export type Outcome = number | "lost" | "paused" | "unscored" | null;

/** One repeat of one task. */
export interface Repeat {
  /** An outcome for each arm. */
  arms: Outcome[];
  /** True if it never paused, so that one run counts for every arm. */
  shared: boolean;
}

/** The choice among a study's metrics. */
export interface Picker {
  metrics: string[];
  /** The one whose figures these are. */
  metric: string;
  /** The line of Python that shows it. */
  line: string;
}

/** Two metrics against each other. */
export interface Tradeoff {
  /** An image, as a data: address. */
  plot: string;
  /** The line of Python that draws it. */
  line: string;
}

/** A study's results, on one metric if it has any. */
export interface Overview {
  name: string;
  progress: string;
  /** The model requests made and saved, in words. It is null if a large study has yet to count. */
  requests: string | null;
  /** The line of Python that counts them. */
  requestsLine: string;
  /** What is missing from the results, and why. */
  notes: string[];
  tables: Table[];
  /** An image, as a data: address. */
  plot: string | null;
  /** This and `tradeoff` are null unless the study has several metrics. */
  picker: Picker | null;
  tradeoff: Tradeoff | null;
  tasks: string[];
  arms: string[];
  /** The same names, shortened for the grid so that they still differ. */
  shortTasks: string[];
  shortArms: string[];
  /** By task and then by repeat, with null for those not run. It is empty if none has been. */
  grid: (Repeat | null)[][];
}

/** What a click on a repeat opens. `Branches` is what an explorer for it is made from. */
export interface OpenedRepeat<Branches> {
  /** The line of Python that gives its runs. */
  line: string | null;
  /** A sentence for each arm that was lost. */
  lost: string[];
  branches?: Branches;
}

export type StudyRequests = {
  overview(): Overview;
  metric(name: string): Overview;
  countRequests(): string;
  open(task: number, repeat: number): OpenedRepeat<InitialView>;
  /** Pass one of `ExplorerRequests` on to the explorer of a repeat that has been opened. */
  explore(task: number, repeat: number, name: string, args: unknown[]): unknown;
  /** Tell the kernel what that explorer shows, for `to_html` and the static copy. */
  explorerDrawn(task: number, repeat: number, point: string, choices: Choices): null;
};

/** A saved report's data. */
export interface Report {
  overview: Overview;
  /** An overview for each metric but the one that the page opens at. */
  otherMetrics: Overview[];
  /** The size in megabytes that the page was to stay within. */
  limit: number;
  /** The repeat that was open in the view that wrote the page. */
  opensAt: { task: number; repeat: number } | null;
  /** The repeats that fitted, by "TASK REPEAT". */
  opened: Record<string, OpenedRepeat<SavedResponses>>;
}
