// The shapes of what panel.py, form.py and arguments.py send, and of what they get back.

/** A run that is paused or has failed. */
export interface Pause {
  id: string;
  /** Changes with the checkpoint, and with the tools that would take its calls. */
  version: string;
  kind: "approval" | "checkpoint" | "environment" | "interrupted" | "error";
  reason: string;
  /** How many calls wait. */
  count: number;
  /** The first page of them. */
  calls: Card[];
  /** The calls of the batch that were approved before, in words, or "". */
  alreadyApproved: string;
  /** Did a model choose the calls, so that it can be asked again? A process's steps are not. */
  canResample: boolean;
  /** Does any call wait in a sub-agent? */
  isInSubAgent: boolean;
  /** Why nothing can be decided, if nothing can. */
  readOnly: string | null;
  /** Has the conversation gone on from here? */
  taken: boolean;
  /** How it was resumed. Null if it still waits, or was left by a new message or a rollback. */
  answer: Recovery | "decided" | null;
  /** The tools of these calls whose functions have been defined anew since the agent was made. */
  redefined: string[];
  /** Why it can be decided only on a fork, if so. A saved page leaves this out. */
  forkOnly?: string | null;
}

export interface RunningTurn {
  id: string;
  kind: "running";
  /** The line of Python that stops it, or null if a study is running it. */
  line: string | null;
}

/** A batch in which a call failed on the network or in its environment, and the turn went on. */
export interface FailedBatch {
  round: number;
  /** The tools that failed, in words. */
  tools: string;
  /** The first one's error. */
  error: string;
  /** The line of Python that goes back to before the batch. */
  line: string;
}

/** What was decided on a call, at a pause that has been taken. */
export interface Decided {
  decision: Decision | BatchDecision;
  /** The reason, or the reply. */
  text: string;
  /** As in `FilledCard`. */
  edits: Record<string, string>;
  /** The decision's `by=` and `data=`, in words, or "". */
  by: string;
}

/** One waiting call. It has either a `receipt` or `cut`. */
export interface Card {
  name: string;
  /** The tool's description. */
  about: string | null;
  /** Is the call a question for a person, which takes a reply and no approval? */
  asks: boolean;
  /** The error that the model would get for the arguments as they stand. */
  problem: string | null;
  /** How its last attempt failed. */
  failure: string | null;
  fields: Field[];
  /** The `about=` of a step's `Ask`. */
  subject?: string;
  decided?: Decided;
  /** Sent back with a decision, as proof that the whole call was shown. */
  receipt?: string;
  /** The call's full size, and whether a browser could show that much. */
  cut?: { characters: number; canShow: boolean };
}

/** One argument. */
export interface Field {
  name: string;
  text: string;
  /** What the tool gets, as JSON, if `text` does not say it all. */
  validated: string | null;
  placeholder: string;
  /** The parameter's description. */
  note: string | null;
  /** The values of an enum or a boolean. */
  options: string[];
  hasInvisible: boolean;
  hasRightToLeft: boolean;
}

export type Decision = "approve" | "reject" | "reply" | "pause";

/** A decision that acts on the whole batch. */
export type BatchDecision = "resample" | "halt";

/** How to go on after a failure, or from a checkpoint. */
export type Recovery = "retry" | "proceed";

/** Whether a decision is made on a new fork, or resumes the conversation itself. */
export type DecideOn = "fork" | "resume";

/** What the user has filled in for one call. */
export interface FilledCard {
  decision: Decision;
  /** The reason for a rejection, or the reply. */
  text: string;
  /** The new text of each field that was changed, by name. */
  edits: Record<string, string>;
}

/** What the panel sends. `FilledForm` in panel.py reads it. */
export interface FilledForm {
  receipts: string[];
  /** At an approval: the calls that were drawn. */
  calls?: FilledCard[];
  /** At an approval: the decision for the calls that were not. */
  rest?: "pause" | "reject";
  /** At an approval: the decision for the whole batch, in place of those two. */
  batch?: BatchDecision;
  /** The reason for a halt. */
  reason?: string;
  /** At any other pause: the decision for all the calls. */
  recovery?: Recovery;
}

/** The kernel's check of a filled form. */
export interface Checked {
  /** For each call, what is wrong with its decision, if anything. */
  problems: (string | null)[];
  /** The label that a fork would get. */
  label: string;
  /** The line of Python for each button. */
  fork: string;
  resume: string;
  /** Null if these decisions cannot be previewed. */
  preview: string | null;
}
