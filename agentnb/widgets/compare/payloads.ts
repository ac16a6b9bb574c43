// The shapes of what payloads.py sends.

import type { ComparedFolder } from "../diff/payloads.ts";
import type { LongText, Tokens } from "../shared/payloads.ts";

export interface Comparison {
  /** The calls that waited where the arms part. */
  fork: string[];
  /** How many messages come before that. */
  sharedMessages: number;
  /** How many branches come before `arms`, which are one page of `total`. */
  offset: number;
  total: number;
  arms: Arm[];
  rows: AlignedRow[];
  /** The paths at which the states differ, with each arm's value. */
  state: [path: string, ...values: string[]][];
  moreState: boolean;
  folders: ComparedFolder[];
}

export interface AlignedRow {
  title: string;
  differs: boolean;
  /** Did another arm make the same call as the first cell, in this row or any other? */
  hasTwin: boolean;
  /** One for each arm, which is null if that arm has no such step. */
  cells: (ArmStep | null)[];
}

export interface Arm {
  /** The id of the checkpoint at which it ends. */
  id: string;
  label: string;
  status: string;
  /** Is it a pause from which its branch has since gone on? */
  wasResumed: boolean;
  answer: LongText | null;
  error: LongText | null;
  /** The reason, if `Halt()` ended it. */
  halted: LongText | null;
  seconds: number | null;
  tokens: Tokens;
  /** Does it have more steps than were sent? */
  isCut: boolean;
}

export interface ArmStep {
  kind: "user" | "model" | "decision" | "call" | "discarded" | "message" | "set";
  text: string;
  /** A call's outcome, the kind of decision, or "edit" for a message that this arm edited. */
  tone: string;
  /** A decision's `by=` and `data=` in words, or "". */
  attribution: string;
  /** What an edited message was, if no other arm shows that, or "". */
  original: string;
  result: string;
  /** Counted from the fork. */
  start: number | null;
  seconds: number | null;
}
