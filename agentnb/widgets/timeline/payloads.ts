// The shapes of what outline.py and annotating.py send, and of what they get.

/** A turn in brief. The outline of a conversation has one for each of its turns. */
export interface TurnOutline {
  /** The id of the turn's first node in the log, which its forks share. */
  start: string;
  firstMessage: number;
  /** The start of the user's message. */
  title: string;
  status: string;
  rounds: RoundOutline[];
}

export interface RoundOutline {
  firstMessage: number;
  /** Null for a reply with no calls. */
  number: number | null;
  title: string;
  hasError: boolean;
}

/** Which part to give of the turns up to a checkpoint. Rounds are counted from 0 in each turn. */
export interface Bounds {
  lastTurn: number;
  /** Of the first turn that is given. */
  firstRound: number;
  /** The round of the last turn before which to stop, or null for none. */
  endRound: number | null;
}

/** Which of a turn's rounds were given. */
export interface PartOfTurn {
  firstRound: number;
  /** Does it have rounds after these? */
  goesOn: boolean;
}

export interface Annotation {
  /** Null for the whole conversation. */
  message: number | null;
  by: string;
  values: [name: string, value: string][];
  /** Has the conversation gone on since? */
  isOutdated: boolean;
}

/** A view makes these requests only if its `Setup` has `annotates`. */
export type AnnotationRequests = {
  annotations(id: string): Annotation[];
  checkAnnotation(
    id: string,
    message: number | null,
    by: string,
    typed: string,
  ): { problem: string | null; line: string | null };
  /** Gives the line of Python. */
  annotate(id: string, message: number | null, by: string, typed: string): string;
};
