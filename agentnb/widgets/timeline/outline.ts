// The list of turns, and of the rounds of long turns, that is used to jump through a conversation.

import { html, setContent } from "../shared/dom.ts";
import type { Pages, Place } from "./pages.ts";
import type { Annotation, TurnOutline } from "./payloads.ts";

const MAX_UNLISTED_ROUNDS = 5; // a longer turn has a line for each round
const ERROR = "✕";
const ANNOTATED = "✎";
const PAUSED = "◆";

interface Line extends Pick<Place, "turn" | "round"> {
  text: string;
  isRound: boolean;
  hasError: boolean;
  isPaused: boolean;
}

function linesOf({ title, status, rounds }: TurnOutline, turn: number): Line[] {
  const heading = {
    turn,
    round: 0,
    text: `${turn}. ${title}`,
    isRound: false,
    hasError: status === "error" || rounds.some((round) => round.hasError),
    isPaused: status === "paused",
  };
  if (rounds.length <= MAX_UNLISTED_ROUNDS) return [heading];
  const roundLines = rounds.map(({ number, title, hasError }, round) => ({
    turn,
    round,
    text: number === null ? title : `${number} ${title}`,
    isRound: true,
    hasError,
    isPaused: heading.isPaused && round === rounds.length - 1,
  }));
  return [heading, ...roundLines];
}

function option(line: Line, isAnnotated: boolean): HTMLElement {
  const marks = [line.hasError && ERROR, line.isPaused && PAUSED, isAnnotated && ANNOTATED];
  const text = [...marks.filter(Boolean), line.text].join(" ");
  const attributes = { title: text, "data-round": line.isRound, "data-error": line.hasError };
  return html("option", attributes, text);
}

/** It is a list box, which has its own keys, and stays quick with thousands of lines. */
export class Outline {
  readonly element = html("select", { class: "anb-outline", size: 2, "aria-label": "Outline" });
  private lines: Line[] = [];

  constructor(onJump: (turn: number, round: number | null) => void) {
    const jump = () => {
      const line = this.lines[this.element.selectedIndex];
      if (line) onJump(line.turn, line.isRound ? line.round : null);
    };
    this.element.addEventListener("change", jump);
    this.element.addEventListener("click", jump); // on the line that is already selected
  }

  show(pages: Pages, annotations: Annotation[]): void {
    const places = annotations.flatMap(({ message }) =>
      message === null ? [] : pages.placeOfMessage(message),
    );
    const annotated = new Set(places.flatMap(({ turn, round }) => [`${turn}`, `${turn}/${round}`]));
    const keyOf = ({ turn, round, isRound }: Line) => (isRound ? `${turn}/${round}` : `${turn}`);
    const { selectedIndex, scrollTop } = this.element;
    this.lines = pages.outline.flatMap(linesOf);
    setContent(
      this.element,
      this.lines.map((line) => option(line, annotated.has(keyOf(line)))),
    );
    this.element.selectedIndex = selectedIndex;
    this.element.scrollTop = scrollTop;
  }

  /** Select the line that a place is under. */
  follow({ turn, round }: Place): void {
    this.element.selectedIndex = this.lines.findLastIndex(
      (line) => line.turn === turn && line.round <= round,
    );
  }
}
