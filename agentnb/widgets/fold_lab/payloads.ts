// The shapes of what widget.py and picture.py send. Calls go by their letters: "A", "B" and so on.

export type Mode = "shared" | "fold";

export type Step = "snapshot" | "map" | "barrier" | "fold";

/** The widget's traits of the same names. */
export interface Settings {
  slot: string;
  reducer: string;
  /** The calls in the order that they finish, such as "CAB". */
  order: string;
  failing: string;
  mode: Mode;
  step: Step;
}

/** The settings, and what can be chosen for them. */
export interface Controls extends Settings {
  slots: string[];
  reducers: string[];
}

/** All that the lab draws. */
export interface Scene extends Controls {
  picture: Picture;
}

/** What happens to the chosen slot. Every value is already text. */
export interface Picture {
  start: string;
  lanes: Lane[];
  result: string;
  /** Would a real run warn of a WriteConflict? */
  conflict: boolean;
  /** The outcome of every completion order, in each mode. */
  strip: Record<Mode, Cell[]>;
  python: string;
}

/** One call. */
export interface Lane {
  call: string;
  name: string;
  failed: boolean;
  /** What it writes to the slot, or "" if it leaves the slot alone. */
  write: string;
  /** How the reducer combines that with the value before, such as "50 + 300". */
  formula: string;
  /** The slot's value after its write, or "" if that never landed. */
  after: string;
  /** Does another call's write replace this one? */
  overwritten: boolean;
  /** Does that make a difference? Under max, it may not. */
  lost: boolean;
  /** What a reducer raised on its writes, or "". */
  error: string;
}

/** One outcome, and the completion orders that give it. */
export interface Cell {
  value: string;
  /** Equal values share a number, and the fold's is 0. */
  answer: number;
  /** Did a reducer raise on the way? */
  raised: boolean;
  orders: string[];
}

export type FoldLabRequests = {
  scene(): Scene;
  set(setting: keyof Settings, value: string): null;
  /** Make a call finish sooner (-1) or later (1). */
  move(call: string, by: number): null;
  toggleFailing(call: string): null;
  /** Go one step back (-1) or on (1). */
  advance(by: number): null;
};

/** Make a request that changes a setting. The lab redraws when the kernel says that it has. */
export type Act = <Name extends keyof FoldLabRequests>(
  name: Name,
  ...args: Parameters<FoldLabRequests[Name]>
) => void;
