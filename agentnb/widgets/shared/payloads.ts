// The shapes of what payloads.py sends: turns, calls and comparisons. Times are in seconds.

import type { FolderDiff } from "../diff/payloads.ts";

/** The beginning of a long text. The "text" request gives all of it for its `key`. */
export interface CutText {
  start: string;
  length: number;
  key: string;
}

export type LongText = string | CutText;

export type NamedText = [name: string, text: LongText];

export type Tokens = [input: number | null, output: number | null];

/** An event of a process, in words, and whether any step listens for it. */
export type ProcessEvent = [text: string, isHeard: boolean];

/** `before` is null for a path that was added. */
export type Change = [path: string, before: string | null, after: string];

/** What a message was before a person edited it. A part that was left alone is null. */
export interface Original {
  number: number;
  text: LongText | null;
  calls: string[] | null;
}

export interface Turn {
  /** The id of the turn's last node in the log. */
  node: string;
  /** The id of the node at which the previous turn ended. */
  before: string | null;
  number: number;
  user: LongText | null;
  status: string;
  /** Why an imported turn has no answer, or "". */
  why: string;
  error: LongText | null;
  traceback: LongText | null;
  /** The reason, if `Halt()` ended the turn. */
  halted: LongText | null;
  answer: LongText | null;
  /** Of the user's message, or one that a filter added, if a person edited it. */
  originals: Original[];
  /** What a person changed in the state during the turn, or at its end. */
  stateEdits: Change[];
  fileEdits: FolderDiff[];
  /** Each `Proceed` or `Retry` with a `by=` or `data=` that concerned no call, in words. */
  resumedBy: string[];
  /** Events that were sent to a process after its last round began. */
  posted: ProcessEvent[];
  rounds: Round[];
}

/** One model request and, if the reply had calls, their batch. */
export interface Round {
  /** Names the round in the "call" request. */
  node: string;
  number: number;
  model: string | null;
  /** How long the model took. */
  request_seconds: number | null;
  tokens: Tokens;
  /** Did the model request fail? */
  failed: boolean;
  text: LongText | null;
  waits: Wait[];
  /** How long the batch ran. */
  seconds: number | null;
  /** Has the batch reached its barrier? */
  is_closed: boolean;
  /** Did its calls run one after another? */
  serial: boolean;
  /** Was each call folded before the next began? Then each lane has its own `folds`. */
  foldsEachCall: boolean;
  /** Did `Resample()` take the reply out of the history? */
  isDiscarded: boolean;
  /** Of the reply, if a person edited it. */
  original: Original | null;
  /** Did a process choose the calls, in place of a model? */
  scheduled: boolean;
  /** Events that were sent to a process since the round before. */
  posted: ProcessEvent[];
  emitted: ProcessEvent[];
  /** What filters told the model before the request. */
  inserted: LongText[];
  lanes: Lane[];
  folds: Fold[];
}

/** A time during which a batch stood still for a gate or a person. */
export interface Wait {
  /** How long the batch had run by then, or null if it had not begun. */
  at: number | null;
  seconds: number;
  wasReviewed: boolean;
}

export interface Verdict {
  decision: string;
  /** "gate" or "reviewer". */
  by: string;
  text: string;
  /** Its `by=` and `data=` in words, or "". */
  attribution: string;
}

/** One call of a batch. */
export interface Lane {
  call: string;
  outcome: string;
  /** Counted from the start of the batch. It is null for a call that never ran. */
  start: number | null;
  seconds: number | null;
  result: string;
  /** One for each attempt that was timed. */
  bars: [outcome: string, start: number, seconds: number][];
  attempts: number | null;
  errorClass: string | null;
  verdicts: Verdict[];
  /** A person's edit of its result. */
  edit: { text: LongText; original: Original } | null;
  folds: Fold[];
  /** The turn of the sub-agent that the call ran. */
  child: Turn | null;
}

/** What one batch did to one slot. */
export interface Fold {
  slot: string;
  changes: Change[];
  moreChanges: boolean;
  /** In place of `changes`, if the slot holds a folder that changed. */
  files: FolderDiff[];
  /** Did all its writes reach the state? They do not if a reducer raised. */
  folded: boolean;
  conflict: boolean;
  /** How many calls wrote to the slot. `writers` has only the last few. */
  count: number;
  writers: [position: number, value: string, isOverwritten: boolean][];
  /** The first few files that a later call overwrote, each with the call whose write was lost. */
  lostFiles: [position: number, path: string][];
  lostCount: number;
}

/** All about one call. The optional fields are there once it has ended. */
export interface CallDetails {
  args: NamedText[];
  /** The model's arguments, if they were changed before the call ran. */
  proposed: NamedText[] | null;
  /** The model's arguments as text, if they were not JSON. */
  unparsed: LongText | null;
  result?: LongText;
  traceback?: LongText | null;
  writes?: NamedText[];
  /** Its writes to folders, if it made any. */
  files?: FolderDiff[];
}
