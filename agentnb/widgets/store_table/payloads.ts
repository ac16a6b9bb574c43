// The shapes of what widget.py and page.py send. A `key` is a conversation's number in its store.

import type { Choices, InitialView, SavedResponses } from "../explorer/payloads.ts";

export type Group = "originals" | "forks" | "studies" | "all";

/** The first place where a conversation has the text that was searched for. */
export interface Hit {
  /** Such as "message 7", or "label". */
  where: string;
  pieces: [before: string, match: string, after: string];
  /** Null if it is in the label, or in a sub-agent's message. */
  message: number | null;
}

export interface Row {
  key: number;
  /** One for each of the page's columns. */
  cells: string[];
  /** The columns that hold an annotation of something that has since changed. */
  outdated: string[];
  hit: Hit | null;
}

export interface Page {
  group: Group;
  search: string;
  /** Each in words, such as "reward = 0". */
  filters: string[];
  sort: string | null;
  descending: boolean;
  /** How many rows of each group match. */
  counts: Record<Group, number>;
  /** The index of its first row among all that are listed. */
  start: number;
  columns: string[];
  rows: Row[];
}

/** The row that the explorer shows. It need not be on the page. */
export interface Opened {
  key: number;
  /** Goes up each time that a row is opened, even the same one. */
  visit: number;
  /** The number of its first message that has the text searched for. */
  message: number | null;
}

export interface Screen {
  page: Page;
  pageSize: number;
  opened: Opened | null;
  /** The label of the conversation that the explorer shows, which may be a fork of that row. */
  selected: string;
  picked: number[];
  /** The line of Python that gives what is listed. */
  line: string | null;
}

/** The widget's attributes that the view sets. */
export type Settings = Partial<Pick<Page, "group" | "search" | "sort" | "descending">> & {
  page?: number;
};

export type TableRequests = {
  screen(): Screen;
  /** All the columns of the store. It reads every conversation. */
  columns(): string[];
  set(values: Settings): null;
  addFilter(column: string, operator: string, typed: string): null;
  removeFilter(position: number): null;
  /** Opens the row that is `offset` rows after the one with this key. */
  open(key: number, offset: number): null;
  pick(key: number, isPicked: boolean): null;
  initialView(key: number): InitialView;
  /** One of `ExplorerRequests`, for a row whose "initialView" has been asked for. */
  explore(key: number, name: string, args: unknown[]): unknown;
  explorerDrawn(visit: number, point: string, choices: Choices): null;
};

/** A saved page's data. */
export interface SavedTable {
  /** As it stood when it was saved. */
  screen: Screen;
  /** Every row that was listed, as one page. */
  listed: Page;
  /** In megabytes. */
  limit: number;
  /** By key, those that fit. */
  explorers: Record<string, SavedResponses>;
}
