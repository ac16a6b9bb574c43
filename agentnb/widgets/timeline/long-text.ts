// A text that the kernel may have cut, with a button that reads on.

import { button, linkButton } from "../shared/controls.ts";
import { div, html, setContent, span } from "../shared/dom.ts";
import { formatCount } from "../shared/format.ts";
import type { CutText, LongText } from "../shared/payloads.ts";
import { foldedJson, mayBeJson } from "./json.ts";
import { contains, markMatches, matches } from "./matching.ts";
import type { Format, Reading } from "./reading.ts";

const CHARACTERS_PER_CLICK = 100_000; // a browser is slow to lay out more at once
const CONTEXT_LENGTH = 300; // characters around a match that lies past the cut

type Tag = "span" | "pre";

function plainText(text: string, tag: Tag, search: string): HTMLElement {
  const element = html(tag, { class: "anb-prose" }, text);
  markMatches(element, search);
  return element;
}

function unfoldTo(mark: Element): void {
  let fold = mark.closest("details");
  for (; fold; fold = fold.parentElement?.closest("details") ?? null) fold.open = true;
}

/** A text in its richer form if it has one, with a button that gives the raw text. */
function wholeText(text: string, tag: Tag, search: string, format?: Format): HTMLElement {
  const raw = plainText(text, tag, search);
  const rich = format?.(text);
  if (!rich) return raw;
  const marks = markMatches(rich, search);
  marks.forEach(unfoldTo);
  const toggle = button("anb-link anb-raw", "Raw", () => show(!raw.parentNode));
  const element = div("anb-rich", toggle, rich);

  function show(isRaw: boolean): void {
    toggle.ariaPressed = String(isRaw);
    if (rich) element.lastChild?.replaceWith(isRaw ? raw : rich);
  }

  show(marks.length === 0 && contains(text, search)); // such as a match in a link's address
  return element;
}

/** The first match of a search that is not within the first `shownCount` characters. */
function laterMatch(text: string, shownCount: number, search: string): HTMLElement | null {
  const restStart = Math.max(0, shownCount - search.length + 1);
  const rest = text.slice(restStart);
  const [match] = matches(rest, search);
  if (!match) return null;
  const [start, end] = match;
  const context = rest.slice(Math.max(0, start - CONTEXT_LENGTH), end + CONTEXT_LENGTH);
  const where = span("anb-muted", `At character ${formatCount(restStart + start)}: `);
  return div("", where, plainText(`…${context}…`, "span", search));
}

function cutText(reading: Reading | null, cut: CutText, tag: Tag, format?: Format): HTMLElement {
  const search = reading?.search ?? "";
  const element = div("anb-long");
  let whole: string | undefined;
  let revealedCount = 0;

  function draw(shown: string): void {
    if (shown === whole) {
      setContent(element, wholeText(shown, tag, search, format));
      return;
    }
    const footer = span(
      "anb-muted",
      `… ${formatCount(shown.length)} of ${formatCount(cut.length)} characters`,
      reading && linkButton("Show more", () => showMore(reading).catch(reading.showError)),
    );
    const later = whole !== undefined && laterMatch(whole, shown.length, search);
    setContent(element, plainText(shown, tag, search), footer, later);
  }

  async function showMore({ ask }: Reading): Promise<void> {
    whole ??= await ask("text", cut.key);
    revealedCount += CHARACTERS_PER_CLICK;
    element.classList.add("anb-scroll");
    draw(whole.slice(0, revealedCount));
  }

  async function lookPastCut({ ask }: Reading): Promise<void> {
    whole ??= await ask("text", cut.key);
    if (revealedCount === 0) draw(cut.start);
  }

  draw(cut.start);
  // A format needs the whole text, and so does a search.
  const mayHaveFormat = format === foldedJson ? mayBeJson(cut.start) : format !== undefined;
  if (reading && mayHaveFormat && cut.length <= CHARACTERS_PER_CLICK) {
    showMore(reading).catch(reading.showError);
  } else if (reading && search) {
    lookPastCut(reading).catch(reading.showError);
  }
  return element;
}

/** With no view to ask, a cut text says how long it is and has no button. */
export function longText(
  reading: Reading | null,
  text: LongText,
  tag: Tag = "span",
  format?: Format,
): HTMLElement {
  if (typeof text === "string") return wholeText(text, tag, reading?.search ?? "", format);
  return cutText(reading, text, tag, format);
}
