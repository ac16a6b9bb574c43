// The shapes of what reader.py, actions.py and page.py send.
// An `id` names a checkpoint as "BRANCH:NODE", or as "BRANCH:live" while its turn is running.

import type { Comparison } from "../compare/payloads.ts";
import type { Distribution } from "../distribution/payloads.ts";
import type {
  Card,
  Checked,
  DecideOn,
  FailedBatch,
  FilledForm,
  Pause,
  RunningTurn,
} from "../panel/payloads.ts";
import type { PreviewSummary } from "../preview/payloads.ts";
import type { CallDetails, Turn } from "../shared/payloads.ts";
import type { AnnotationRequests, Bounds, PartOfTurn, TurnOutline } from "../timeline/payloads.ts";
import type { TreeRow } from "../tree/payloads.ts";
import type {
  CheckedEditor,
  EditableMessage,
  FilledEditor,
  MessageNumbers,
} from "../what_if/payloads.ts";

export type PartName = "tree" | "panel" | "timeline" | "compare";

/** What an explorer needs before it asks for anything. */
export interface Setup {
  parts: PartName[];
  /** What is being shown. */
  kind: "run" | "conversation" | "comparison" | "store";
  /** The ids to compare at first. */
  picked: string[];
  /** Why no button can act, if none can. */
  readOnly: string | null;
  /** Does the timeline show annotations, and take new ones? */
  annotates?: boolean;
  /** Is this a saved page? */
  saved?: boolean;
  /** What a store's table was searched for, and the number of the first message that has it. */
  search?: { text: string; message: number | null } | null;
  /** These two are `Choices` that a saved page opens with. */
  tab?: PartName | null;
  layout?: CompareLayout | null;
}

export type CompareLayout = "distribution" | "columns";

/** What the user has chosen besides the selection. The kernel is told, for `to_html`. */
export interface Choices {
  picked: string[];
  tab: PartName | null;
  layout: CompareLayout | null;
}

export interface InitialView {
  setup: Setup;
  /** The id that is selected at first, or "" if there is nothing to select. */
  point: string;
}

/** A turn of the conversation itself, as opposed to a sub-agent's. */
export interface ConversationTurn extends Turn, PartOfTurn {
  id: string;
  /** The fields of the record that it was imported from. */
  record: [name: string, value: string][];
  /** Null while the turn is running. */
  numbers: MessageNumbers | null;
  /** Only if it was asked for with no bounds, as for a saved page. */
  outline?: TurnOutline;
}

/** One click that forked or resumed, and how it went. */
export interface ClickRecord {
  /** The line of Python that does the same. */
  line: string;
  /** The checkpoint that it leads to. */
  id: string;
  status: string;
  error: string | null;
}

/** The requests that change nothing. A saved page answers these too. */
export type ReadRequests = {
  tree(): TreeRow[];
  outline(id: string): TurnOutline[];
  /** `count` turns of those up to a checkpoint, oldest first. */
  turns(id: string, count: number, bounds: Bounds): ConversationTurn[];
  /** The numbers of the messages that contain a text, in any case. */
  find(id: string, text: string): number[];
  call(round: string, position: number): CallDetails;
  text(key: string): string;
  /** The ends of the branches that part at the nearest fork. */
  group(id: string): string[];
  /** Of many, the page that has the one at `position`. */
  compare(ids: string[], position: number): Comparison;
  /** The id of the nearest fork, if it has many continuations. */
  originOfMany(id: string): string | null;
  /** Of the continuations of such a fork: one for each way in which they began. */
  distribution(id: string): Distribution[];
  pause(id: string): Pause | RunningTurn | null;
  moreCalls(id: string, shownCount: number): Card[];
  wholeCall(id: string, index: number): Card;
  /** The id that a running turn has now, which changes once it stops. */
  follow(id: string): string;
  clicks(): ClickRecord[];
};

export type ExplorerRequests = ReadRequests & AnnotationRequests & ActingRequests;

/** The requests of the buttons that fork, resume and stop. */
type ActingRequests = {
  /** The clicks as a script that does them again. */
  script(): string;
  failedCalls(id: string): FailedBatch[];
  check(id: string, form: FilledForm, label: string): Checked;
  /** Gives the id of the turn that it starts. */
  decide(id: string, form: FilledForm, label: string, on: DecideOn): string;
  /** Responds when the calls have ended. The view makes up the ticket, to stop it by. */
  preview(id: string, form: FilledForm, ticket: string): PreviewSummary;
  stopPreview(ticket: string): null;
  /** Gives the line of Python. */
  checkResample(id: string, count: number): string;
  resample(id: string, count: number): string;
  message(id: string, number: number): EditableMessage;
  checkWhatIf(id: string, number: number, editor: FilledEditor, count: number): CheckedEditor;
  /** These two give the id of the fork. */
  forkAtMessage(id: string, number: number, editor: FilledEditor): string;
  resampleAtMessage(id: string, number: number, editor: FilledEditor, count: number): string;
  /** Gives the id of the new pause. */
  rewind(id: string, round: number): string;
  stop(id: string): null;
};

/** A saved page's data: the response to every request that its explorer could make. */
export interface SavedResponses extends InitialView {
  tree: TreeRow[];
  /** By node, or by id if it is running or one arm's own. The list is empty before the first. */
  turns: Record<string, ConversationTurn[]>;
  /** By round. */
  calls: Record<string, CallDetails[]>;
  /** By id: the pause, the calls past its first page, and by index those calls that were cut. */
  pauses: Record<string, { first: Pause; more: Card[]; whole: Record<string, Card> }>;
  /** By id: where its group is in `comparisons`. */
  groups: Record<string, number>;
  comparisons: { ids: string[]; pages: Comparison[] }[];
  /** By id, for those that have one: what "originOfMany" gives. */
  origins: Record<string, string>;
  distributions: Record<string, Distribution[]>;
  texts: Record<string, string>;
}

/** The node in a checkpoint's id. Branches that share their past share its nodes. */
export function nodeOf(id: string): string {
  return id.split(":")[1];
}

/** Does an id name a turn that was running when the id was sent? */
export function isLive(id: string): boolean {
  return nodeOf(id) === "live";
}
