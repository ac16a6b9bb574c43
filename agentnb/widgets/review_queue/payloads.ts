// The shapes of what widget.py, item.py and history.py send, and of what they get back.

import type { Field } from "../panel/payloads.ts";

export type Choice = "approve" | "edit" | "reject" | "reply" | "resample" | "halt";

export interface Progress {
  participant: string;
  decided: number;
  total: number;
}

export interface PastCall {
  name: string;
  args: [name: string, text: string][];
  /** The model's arguments as text, if they were not JSON. */
  unparsed: string | null;
}

export interface Message {
  role: "user" | "assistant" | "tool";
  text: string;
  /** In a result, the tool's name. */
  tool: string | null;
  calls: PastCall[];
}

export interface History {
  /** The sub-agent whose messages these are, or null for the agent itself. */
  subAgent: string | null;
  messages: Message[];
}

export interface WaitingCall {
  name: string;
  /** The tool's description. */
  about: string | null;
  fields: Field[];
  choices: Choice[];
}

/** One pause. */
export interface Item {
  /** The same in every kernel, and different for each participant. */
  key: string;
  histories: History[];
  calls: WaitingCall[];
}

/** The first pause that is not decided, or null if all are. */
export interface Next extends Progress {
  item: Item | null;
}

/** What the participant has filled in for one call. */
export interface Answer {
  choice: Choice | null;
  /** The reason for a rejection or a halt, or the reply. */
  text: string;
  /** The new text of each field that was changed, by name. */
  edits: Record<string, string>;
}

export interface Timing {
  /** For how long the pause was on screen. */
  seconds: number;
  /** How often it left the screen and came back. */
  interruptions: number;
}

/**
 * For each call what is wrong with its answer, if any is refused. Otherwise true, or false if the
 * pause had been decided already, as in another tab.
 */
export type Submitted = (string | null)[] | boolean;

export type QueueRequests = {
  progress(): Progress;
  next(): Next;
  submit(key: string, answers: Answer[], timing: Timing): Submitted;
};
