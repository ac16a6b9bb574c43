// Paging and searching with no kernel, over the whole turns that a saved page holds.

import type { ConversationTurn, SavedResponses } from "../explorer/payloads.ts";
import type { LongText } from "../shared/payloads.ts";
import { contains } from "./matching.ts";
import type { Bounds } from "./payloads.ts";

/** As `Reader.turns` cuts them, given all the turns up to a checkpoint. */
export function turnsWithin(
  all: ConversationTurn[],
  count: number,
  { lastTurn, firstRound, endRound }: Bounds,
): ConversationTurn[] {
  return all.slice(lastTurn + 1 - count, lastTurn + 1).map((turn, index) => {
    const start = index === 0 ? firstRound : 0;
    const end = (index === count - 1 ? endRound : null) ?? turn.rounds.length;
    const { rounds, numbers } = turn;
    return {
      ...turn,
      firstRound: start,
      goesOn: end < rounds.length,
      rounds: rounds.slice(start, end),
      numbers: numbers && { ...numbers, rounds: numbers.rounds.slice(start, end) },
    };
  });
}

type NumberedText = [number: number | null, text: LongText | null | undefined];

function* messagesIn(saved: SavedResponses, turn: ConversationTurn): Generator<NumberedText> {
  if (turn.numbers === null) return;
  yield [turn.numbers.user, turn.user];
  for (const [index, { inserted, reply, hasResults }] of turn.numbers.rounds.entries()) {
    const round = turn.rounds[index];
    yield* inserted.map((number, index): NumberedText => [number, round.inserted[index]]);
    yield [reply, round.text];
    if (reply === null || !hasResults) continue;
    for (const [position, { edit }] of round.lanes.entries()) {
      yield [reply + 1 + position, edit?.text ?? saved.calls[round.node][position].result];
    }
  }
}

/** The numbers of the messages that contain a text. */
export function find(saved: SavedResponses, turns: ConversationTurn[], search: string): number[] {
  const whole = (text: LongText) => (typeof text === "string" ? text : saved.texts[text.key]);
  return turns
    .flatMap((turn) => [...messagesIn(saved, turn)])
    .flatMap(([number, text]) =>
      number !== null && text && contains(whole(text), search) ? number : [],
    );
}
