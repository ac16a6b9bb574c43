// The part that shows the conversation up to the selection, a page at a time.

import type { Explorer, TabPart } from "../explorer/part.ts";
import { type ConversationTurn, isLive } from "../explorer/payloads.ts";
import { ChangeDetector } from "../shared/change-detector.ts";
import { button, choice, linkButton, type Option } from "../shared/controls.ts";
import { type Content, code, consume, div, setContent, span } from "../shared/dom.ts";
import { formatCount } from "../shared/format.ts";
import { AnnotationForm, annotationRow } from "./annotations.ts";
import { markdown } from "./markdown.ts";
import { messagesOf } from "./messages.ts";
import { Outline } from "./outline.ts";
import { Pages } from "./pages.ts";
import type { Annotation } from "./payloads.ts";
import { SearchBox } from "./search.ts";
import { Sheet } from "./sheet.ts";
import { type AxisSpan, drawTurn } from "./turn.ts";

const LONG_ROUNDS = 10; // a conversation with more starts with its outline open
const AXIS_SPANS: Option<AxisSpan>[] = [
  { value: "turn", label: "Whole turn" },
  { value: "batch", label: "Each batch" },
];
const KEYS =
  "j, k: next, previous message · Enter: open a call · /: find · n, N: next, previous hit";
const ANNOTATION_KEYS = "a: annotate the message · c: the conversation";

/** Where to go: to an edge of a page, to a line of the outline, or to a message. */
type Destination =
  | { page: number; edge: "start" | "end"; movesCursor?: boolean }
  | { turn: number; round: number | null }
  | { message: number };

/** All that is on screen. */
interface Shown {
  id: string;
  pages: Pages;
  page: number;
  turns: ConversationTurn[];
  search: string;
  /** The numbers of the messages that the search found. */
  hits: number[];
  annotations: Annotation[];
  destination: Destination | null;
}

const NOTHING: Shown = {
  id: "",
  pages: new Pages([]),
  page: 0,
  turns: [],
  search: "",
  hits: [],
  annotations: [],
  destination: null,
};

/** An imported turn has no times. */
function hasTimes(turn: ConversationTurn): boolean {
  return turn.rounds.some((round) => round.request_seconds !== null || round.seconds !== null);
}

/** The fields of the record that a turn was imported from, if it has any. */
function recordRow({ record }: ConversationTurn): Content {
  if (record.length === 0) return null;
  const fields = record.map(([name, value]) => code(span("anb-muted", `${name} `), value));
  return div("anb-bar anb-record", span("anb-caps", "Record"), fields);
}

/** A conversation opens at its start, unless it waits or runs, or goes on from the one before. */
function opening(pages: Pages, before: Pages): Destination {
  const status = pages.outline.at(-1)?.status;
  const [first] = pages.outline;
  const isRelated = first !== undefined && first.start === before.outline[0]?.start;
  if (status === "paused" || status === "running" || isRelated) {
    return { page: pages.count - 1, edge: "end" };
  }
  return { page: 0, edge: "start" };
}

function pageOf(pages: Pages, destination: Destination): number {
  if ("page" in destination) return destination.page;
  if ("message" in destination) return pages.pageOf(pages.placeOfMessage(destination.message));
  return pages.pageOf({ turn: destination.turn, round: destination.round ?? 0 });
}

export class TimelinePart implements TabPart<Shown> {
  readonly title = "Timeline";
  readonly tools: HTMLElement[];
  readonly element: HTMLElement;
  private readonly sheet = new Sheet((number) => this.setCursor(number));
  private readonly outline = new Outline((turn, round) => this.go({ turn, round }));
  private readonly searchBox = new SearchBox(
    () => this.explorer.refresh(),
    (step) => this.stepThroughHits(step),
  );
  private readonly outlineButton = linkButton("Outline", () => this.toggleOutline());
  private readonly pager = span("anb-bar anb-push anb-pages");
  private readonly heading = div("");
  private readonly form: AnnotationForm | null = null;
  private readonly pageChanges = new ChangeDetector();
  private readonly annotationChanges = new ChangeDetector();
  private shown = NOTHING;
  private destination: Destination | null = null;
  private cursor: number | null = null;
  private axisSpan: AxisSpan = "turn";
  private wantsOutline: boolean | undefined;

  constructor(private readonly explorer: Explorer) {
    const axisChoice = choice(AXIS_SPANS, this.axisSpan, (axisSpan) => {
      this.axisSpan = axisSpan;
      this.drawPage();
      this.decorate();
    });
    this.searchBox.input.value = explorer.setup.search?.text ?? "";
    this.tools = [span("anb-muted", "Axis"), axisChoice];
    if (explorer.setup.annotates)
      this.form = new AnnotationForm(explorer, () => this.sheet.focus());

    const annotate = this.form && linkButton("Annotate", () => this.form?.open(this.cursor));
    this.element = div(
      "anb-timeline",
      div(
        "anb-bar anb-reading-bar",
        this.outlineButton,
        this.searchBox.element,
        annotate,
        this.pager,
      ),
      this.heading,
      div("anb-reading", this.outline.element, this.sheet.element),
      div("anb-muted anb-keys", KEYS, this.form && ` · ${ANNOTATION_KEYS}`),
      this.form?.element,
    );
    this.sheet.element.addEventListener("keydown", (event) => this.onKey(event));
    this.searchBox.input.addEventListener("keydown", (event) => {
      if (event.key !== "Escape") return;
      consume(event);
      this.sheet.focus();
    });
  }

  async fetch(): Promise<Shown> {
    const { selectedId: id, ask, setup } = this.explorer;
    if (!id) return NOTHING;
    const before = this.shown;
    const search = this.searchBox.input.value;
    let { destination } = this;
    this.destination = null;

    const isSame = id === before.id && !isLive(id); // a turn that has stopped never changes
    const isSameSearch = search === before.search;
    const [pages, hits, annotations] = await Promise.all([
      isSame ? before.pages : ask("outline", id).then((outline) => new Pages(outline)),
      isSame && isSameSearch ? before.hits : this.findHits(id, search),
      setup.annotates ? ask("annotations", id) : [],
    ]);
    if (pages.count === 0) return { ...NOTHING, id, search, annotations };

    const isFollowingTurn =
      isLive(id) && before.page === before.pages.count - 1 && this.sheet.isAtEnd();
    if (id !== before.id || (isFollowingTurn && !destination)) {
      destination = opening(pages, before.pages);
    }
    if (hits.length > 0 && (id !== before.id || !isSameSearch)) destination = { message: hits[0] };
    const page = destination ? pageOf(pages, destination) : before.page;
    const isSamePage = isSame && page === before.page;
    const turns = isSamePage ? before.turns : await ask("turns", id, ...pages.request(page));
    return { id, pages, page, turns, search, hits, annotations, destination };
  }

  show(shown: Shown): void {
    const before = this.shown;
    this.shown = shown;
    if (shown.id !== before.id) this.form?.clear();
    if (shown.id !== before.id || shown.page !== before.page) this.cursor = null;
    if (this.pageChanges.hasChanged([shown.turns, shown.search, shown.pages.count]))
      this.drawPage();
    const hasOtherAnnotations = this.annotationChanges.hasChanged(shown.annotations);
    if (hasOtherAnnotations || shown.pages !== before.pages) this.drawOutline();

    const ofConversation = shown.annotations.filter(({ message }) => message === null);
    const lastTurn = shown.turns.at(-1);
    setContent(this.heading, lastTurn && recordRow(lastTurn), ofConversation.map(annotationRow));
    this.decorate();
    if (shown.destination) this.arrive(shown.destination);
  }

  private async findHits(id: string, search: string): Promise<number[]> {
    return search === "" ? [] : this.explorer.ask("find", id, search);
  }

  private drawPage(): void {
    const { turns, search, page, pages } = this.shown;
    const { ask, showError, openCalls } = this.explorer;
    const reading = { ask, showError, openCalls, search, markdown };
    for (const tool of this.tools) tool.hidden = !turns.some(hasTimes);
    const drawnTurns = turns.map((turn) =>
      drawTurn(reading, turn, {
        axisSpan: this.axisSpan,
        part: turn,
        messages: messagesOf(this.explorer, turn),
      }),
    );
    const turnTo = (label: string, page: number, edge: "start" | "end") =>
      linkButton(label, () => this.go({ page, edge }));
    this.sheet.draw(
      turns.length === 0 && div("anb-muted", "Nothing to show here."),
      page > 0 && turnTo("Read what came before", page - 1, "end"),
      drawnTurns,
      page < pages.count - 1 && turnTo("Read on", page + 1, "start"),
    );
    this.drawPager();
  }

  private drawPager(): void {
    const { page, pages } = this.shown;
    const last = pages.count - 1;
    const to = (sign: string, name: string, target: number, edge: "start" | "end" = "start") =>
      button("", sign, () => this.go({ page: target, edge }), {
        "aria-label": name,
        title: name,
        disabled: target < 0 || target > last,
      });
    const buttons = span(
      "anb-choice",
      to("«", "The start", 0),
      to("‹", "Previous page", page - 1),
      to("›", "Next page", page + 1),
      to("»", "The end", last, "end"),
    );
    const position = `Page ${formatCount(page + 1)} of ${formatCount(pages.count)}`;
    setContent(this.pager, pages.count > 1 && [span("anb-muted", position), buttons]);
  }

  private drawOutline(): void {
    const { pages, annotations } = this.shown;
    const isOpen = this.wantsOutline ?? pages.roundCount > LONG_ROUNDS;
    this.outlineButton.ariaExpanded = String(isOpen);
    this.outline.element.hidden = !isOpen;
    if (isOpen) this.outline.show(pages, annotations);
  }

  private toggleOutline(): void {
    this.wantsOutline = this.outlineButton.ariaExpanded !== "true";
    this.drawOutline();
  }

  private decorate(): void {
    const { hits, annotations } = this.shown;
    this.sheet.decorate(this.cursor, hits, annotations);
    this.searchBox.show(hits, this.cursor);
  }

  /** Within the page, that takes no request. */
  private go(destination: Destination): void {
    const { pages, page } = this.shown;
    if (pageOf(pages, destination) === page && !this.destination) {
      this.arrive(destination);
      return;
    }
    this.destination = destination;
    this.explorer.refresh();
  }

  private arrive(destination: Destination): void {
    const { sheet } = this;
    if ("message" in destination) {
      sheet.listResult(destination.message);
      sheet.openCall(destination.message);
      this.moveCursorTo(destination.message);
    } else if ("turn" in destination) {
      sheet.scrollToRound(destination.turn, destination.round);
      this.cursor = sheet.firstMessageOf(destination.turn, destination.round);
      this.decorate();
    } else {
      sheet.scrollToEdge(destination.edge);
      const number = sheet.numbers().at(destination.edge === "start" ? 0 : -1);
      if (destination.movesCursor && number !== undefined) this.moveCursorTo(number);
    }
  }

  private setCursor(number: number): void {
    if (number === this.cursor) return;
    this.cursor = number;
    this.outline.follow(this.shown.pages.placeOfMessage(number));
    this.decorate();
  }

  private moveCursorTo(number: number): void {
    this.setCursor(number);
    this.sheet.scrollToMessage(number);
  }

  private stepThroughMessages(step: 1 | -1): void {
    const { page, pages } = this.shown;
    const next =
      this.cursor === null
        ? this.sheet.topMessage()
        : after(this.sheet.numbers(), this.cursor, step);
    if (next !== undefined) this.moveCursorTo(next);
    else if (page + step >= 0 && page + step < pages.count) {
      this.go({ page: page + step, edge: step === 1 ? "start" : "end", movesCursor: true });
    }
  }

  /** After the last hit comes the first. */
  private stepThroughHits(step: 1 | -1): void {
    const { hits } = this.shown;
    const from = this.cursor ?? (this.sheet.topMessage() ?? 0) - 0.5;
    const message = after(hits, from, step) ?? hits.at(step === 1 ? 0 : -1);
    if (message !== undefined) this.go({ message });
  }

  private onKey(event: KeyboardEvent): void {
    const isTyping = (event.target as Element).matches("input, textarea, select");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    const { cursor, form, sheet } = this;
    const actions: Record<string, (() => void) | false> = {
      j: () => this.stepThroughMessages(1),
      k: () => this.stepThroughMessages(-1),
      ArrowDown: () => this.stepThroughMessages(1),
      ArrowUp: () => this.stepThroughMessages(-1),
      n: () => this.stepThroughHits(1),
      N: () => this.stepThroughHits(-1),
      "/": () => this.searchBox.input.focus(),
      a: () => form?.open(cursor),
      c: () => form?.open(null),
      Enter: event.target === sheet.element && cursor !== null && (() => sheet.toggleCall(cursor)),
    };
    const action = actions[event.key];
    if (!action) return;
    consume(event);
    sheet.focus();
    sheet.element.scrollIntoView({ block: "nearest" });
    action();
  }
}

/** The nearest of some ascending numbers that is past `from`, in the direction of `step`. */
function after(numbers: number[], from: number, step: 1 | -1): number | undefined {
  if (step === 1) return numbers.find((number) => number > from);
  return numbers.findLast((number) => number < from);
}
