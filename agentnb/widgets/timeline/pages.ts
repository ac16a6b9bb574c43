// Cutting a conversation into pages, by its outline.

import type { Bounds, TurnOutline } from "./payloads.ts";

const ROUNDS_PER_PAGE = 50;

/** A round, by its index in its turn. A turn with no rounds has the place of round 0. */
export interface Place {
  turn: number;
  round: number;
  firstMessage: number;
}

export class Pages {
  private readonly places: Place[];
  readonly count: number;
  readonly roundCount: number;

  constructor(readonly outline: TurnOutline[]) {
    this.places = outline.flatMap(({ firstMessage, rounds }, turn) => {
      const places = rounds.map((each, round) => ({
        turn,
        round,
        firstMessage: each.firstMessage,
      }));
      return [{ turn, round: 0, firstMessage }, ...places.slice(1)];
    });
    this.roundCount = this.places.length;
    this.count = Math.ceil(this.places.length / ROUNDS_PER_PAGE);
  }

  /** The arguments of the "turns" request that gives a page. */
  request(page: number): [count: number, bounds: Bounds] {
    const first = this.places[page * ROUNDS_PER_PAGE];
    const end = Math.min((page + 1) * ROUNDS_PER_PAGE, this.places.length);
    const last = this.places[end - 1];
    const endRound = this.places[end]?.turn === last.turn ? last.round + 1 : null;
    return [last.turn - first.turn + 1, { lastTurn: last.turn, firstRound: first.round, endRound }];
  }

  placeOfMessage(number: number): Place {
    return this.places.findLast((place) => place.firstMessage <= number) ?? this.places[0];
  }

  pageOf({ turn, round }: Pick<Place, "turn" | "round">): number {
    const index = this.places.findIndex((place) => place.turn === turn && place.round === round);
    return Math.floor(index / ROUNDS_PER_PAGE);
  }
}
