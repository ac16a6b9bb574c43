// The scrolling area that holds one page of the timeline, with a cursor on one of its messages.

import { type Content, div, html, setContent } from "../shared/dom.ts";
import { annotationRow } from "./annotations.ts";
import type { Annotation } from "./payloads.ts";

const MARGIN = 40; // pixels that are left above what is scrolled to

function numberOf(row: HTMLElement): number {
  return Number(row.dataset.number);
}

export class Sheet {
  readonly element = html("div", {
    class: "anb-sheet",
    tabindex: 0,
    role: "region",
    "aria-label": "Messages",
  });
  private readonly content = div("");
  /** What to keep in sight while texts and details arrive, until the user takes over. */
  private keepInSight: (() => void) | null = null;

  constructor(onPoint: (number: number) => void) {
    this.element.append(this.content);
    new ResizeObserver(() => this.keepInSight?.()).observe(this.content);
    const letGo = () => {
      this.keepInSight = null;
    };
    for (const type of ["wheel", "pointerdown", "keydown"]) {
      this.element.addEventListener(type, letGo, { passive: true });
    }
    const point = ({ target }: Event) => {
      const row = (target as Element).closest<HTMLElement>("[data-number]");
      if (row) onPoint(numberOf(row));
    };
    this.element.addEventListener("click", point);
    this.element.addEventListener("focusin", point);
  }

  draw(...content: Content[]): void {
    const { scrollTop } = this.element;
    const hadFocus = this.element.matches(":focus-within");
    setContent(this.content, content);
    this.element.scrollTop = scrollTop;
    if (hadFocus) this.focus();
  }

  focus(): void {
    this.element.focus({ preventScroll: true });
  }

  /** The numbers of the messages that have a row, in order. */
  numbers(): number[] {
    return this.rows().map(numberOf);
  }

  /** Show the cursor, the hits of a search and the annotations on the rows. */
  decorate(cursor: number | null, hits: number[], annotations: Annotation[]): void {
    const hitSet = new Set(hits);
    const byMessage = Map.groupBy(annotations, ({ message }) => message);
    for (const old of this.content.querySelectorAll(".anb-annotation")) old.remove();
    for (const row of this.rows()) {
      const number = numberOf(row);
      row.ariaCurrent = number === cursor ? "true" : null;
      row.classList.toggle("anb-hit", hitSet.has(number));
      row.append(...(byMessage.get(number) ?? []).map(annotationRow));
    }
  }

  /** Open or close the details of the call that a message is the result of. */
  toggleCall(number: number): void {
    this.row(number)?.querySelector<HTMLElement>(".anb-lane")?.click();
  }

  openCall(number: number): void {
    this.row(number)?.querySelector<HTMLElement>('.anb-lane[aria-expanded="false"]')?.click();
  }

  isAtEnd(): boolean {
    const { scrollTop, clientHeight, scrollHeight } = this.element;
    return scrollTop + clientHeight >= scrollHeight - MARGIN;
  }

  /** With no round, that of the whole turn. */
  firstMessageOf(turn: number, round: number | null): number | null {
    const row = this.section(turn, round)?.querySelector<HTMLElement>("[data-number]");
    return row ? numberOf(row) : null;
  }

  /** Give a row to a result that is only part of the picture of a wide batch. */
  listResult(number: number): void {
    if (this.row(number)) return;
    const reply = this.numbers().findLast((each) => each < number);
    if (reply === undefined) return;
    const batch = this.row(reply)?.parentElement?.querySelector(":scope > .anb-many");
    batch?.dispatchEvent(new CustomEvent("list-call", { detail: number - reply - 1 }));
  }

  scrollToEdge(edge: "start" | "end"): void {
    this.keep(() => {
      this.element.scrollTop = edge === "start" ? 0 : this.element.scrollHeight;
    });
  }

  /** With no round, scroll to the start of the turn. */
  scrollToRound(turn: number, round: number | null): void {
    this.keep(() => {
      const target = this.section(turn, round);
      if (target) this.element.scrollTop += this.offsetOf(target);
    });
  }

  /** Bring a message into sight, or the first match in it. */
  scrollToMessage(number: number): void {
    this.keep(() => {
      const row = this.row(number);
      const mark = row?.querySelector(".anb-prose mark");
      const box = mark?.closest(".anb-long .anb-prose"); // which scrolls by itself
      if (mark && box) box.scrollTop += this.offsetOf(mark) - this.offsetOf(box) - MARGIN;
      const target = mark ?? row;
      if (!target) return;
      const top = this.offsetOf(target);
      const bottom = top + target.getBoundingClientRect().height;
      if (top < 0 || bottom > this.element.clientHeight) this.element.scrollTop += top - MARGIN;
    });
  }

  /** The first message that is in sight. */
  topMessage(): number | undefined {
    const row = this.rows().find((each) => this.offsetOf(each) >= 0);
    return row && numberOf(row);
  }

  private keep(scroll: () => void): void {
    this.keepInSight = scroll;
    scroll();
  }

  private offsetOf(element: Element): number {
    return element.getBoundingClientRect().top - this.element.getBoundingClientRect().top;
  }

  private section(turn: number, round: number | null): Element | null {
    const ofTurn = `[data-turn="${turn}"]`;
    return this.content.querySelector(
      round === null ? ofTurn : `${ofTurn} > [data-round="${round}"]`,
    );
  }

  private rows(): HTMLElement[] {
    return [...this.content.querySelectorAll<HTMLElement>("[data-number]")];
  }

  private row(number: number): HTMLElement | null {
    return this.content.querySelector(`[data-number="${number}"]`);
  }
}
