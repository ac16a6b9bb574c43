// Ties the rows of a turn to the messages of the history that they show.

import type { Explorer } from "../explorer/part.ts";
import type { ConversationTurn } from "../explorer/payloads.ts";
import type { Content } from "../shared/dom.ts";
import type { Round } from "../shared/payloads.ts";
import { type WhatIf, whatIfsOf } from "../what_if/what-if.ts";

/** What the row of a message has beside its text. */
export interface MessageParts {
  /** Null for one that is not in the history. */
  number: number | null;
  button: Content;
  below: Content;
}

export interface RoundMessages {
  inserted(index: number): MessageParts;
  reply: MessageParts;
  result(position: number): MessageParts;
}

export interface TurnMessages {
  user: MessageParts;
  round(round: Round): RoundMessages;
}

export function messagesOf(explorer: Explorer, turn: ConversationTurn): TurnMessages | undefined {
  const { numbers, rounds } = turn;
  if (numbers === null) return undefined;
  const whatIfs = whatIfsOf(explorer, turn);
  const parts = (number: number | null, whatIf?: WhatIf) => ({
    number,
    button: whatIf?.button,
    below: whatIf?.editor,
  });
  return {
    user: parts(numbers.user, whatIfs?.user),
    round(round) {
      const { inserted, reply, hasResults } = numbers.rounds[rounds.indexOf(round)];
      const ofRound = whatIfs?.round(round);
      const resultNumber = (position: number) =>
        hasResults && reply !== null ? reply + 1 + position : null;
      return {
        inserted: (index) => parts(inserted[index], ofRound?.inserted(index)),
        reply: parts(reply, ofRound?.reply),
        result: (position) => parts(resultNumber(position), ofRound?.result(position)),
      };
    },
  };
}
