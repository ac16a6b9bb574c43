// The queue's three screens: before the start, at a pause, and at the end.

import { button, viewRoot } from "../shared/controls.ts";
import { type Content, div, html, setContent, span } from "../shared/dom.ts";
import { formatCount } from "../shared/format.ts";
import { type Ask, errorMessage } from "../shared/kernel.ts";
import { Card } from "./card.ts";
import { Clock } from "./clock.ts";
import { historySection } from "./history.ts";
import type { Item, Progress, QueueRequests } from "./payloads.ts";

const PATIENCE_MS = 8000;
const NO_RESPONSE = "The server has not responded. Reload the page to go on where you left off.";
const DUPLICATE = "You had already decided that one, and your first decision stands.";

export class QueueView {
  private readonly heading = div("anb-section anb-bar");
  private readonly notice = html("div", { class: "anb-queue-notice", role: "status" });
  private readonly screen = html("fieldset", { class: "anb-deciding" });
  readonly root = viewRoot(div("anb-queue", this.heading, this.screen, this.notice));
  private clock: Clock | null = null;

  constructor(
    private readonly ask: Ask<QueueRequests>,
    progress: Progress,
  ) {
    this.showStart(progress);
  }

  close(): void {
    this.clock?.close();
  }

  /** The first pause waits for a click, so that reading the instructions is not timed. */
  private showStart(progress: Progress): void {
    if (progress.decided === progress.total) {
      this.showEnd(progress);
      return;
    }
    const label = progress.decided === 0 ? "Start" : "Continue";
    const start = button("anb-primary", label, () => this.whileBusy(() => this.showNext()));
    this.show(progress, div("anb-section", start));
  }

  private showEnd(progress: Progress): void {
    this.show(progress, div("anb-section", "That was the last one. Thank you."));
  }

  private async showNext(): Promise<void> {
    const { item, ...progress } = await this.ask("next");
    if (item) this.showItem(progress, item);
    else this.showEnd(progress);
    this.heading.scrollIntoView({ block: "nearest" });
  }

  private showItem(progress: Progress, item: Item): void {
    const clock = new Clock(item.key, this.screen);
    const cards = item.calls.map((call) => new Card(call, enableSubmit));
    const onSubmit = () => this.whileBusy(() => this.submit(item, cards, clock));
    const submit = button("anb-primary", "Submit", onSubmit, { disabled: true });

    function enableSubmit(): void {
      submit.disabled = cards.some((card) => card.answer.choice === null);
    }

    const form = div(
      "anb-section",
      div("anb-title", "Waiting for your decision"),
      cards.map((card) => card.element),
      div("anb-buttons", submit),
    );
    this.clock = clock;
    this.show(progress, item.histories.map(historySection), form);
  }

  private async submit(item: Item, cards: Card[], clock: Clock): Promise<void> {
    const answers = cards.map((card) => card.answer);
    const submitted = await this.ask("submit", item.key, answers, clock.hold()).finally(() =>
      clock.release(),
    );
    if (Array.isArray(submitted)) {
      for (const [index, card] of cards.entries()) card.showProblem(submitted[index]);
      return;
    }
    clock.discard();
    await this.showNext();
    if (!submitted) setContent(this.notice, DUPLICATE);
  }

  /** Disable the screen until the kernel has responded, and say so if it fails to. */
  private async whileBusy(work: () => Promise<void>): Promise<void> {
    this.screen.disabled = true;
    setContent(this.notice);
    const timer = setTimeout(() => setContent(this.notice, NO_RESPONSE), PATIENCE_MS);
    await work().catch((error) => setContent(this.notice, errorMessage(error)));
    clearTimeout(timer);
    if (this.notice.textContent === NO_RESPONSE) setContent(this.notice);
    this.screen.disabled = false;
  }

  private show({ participant, decided, total }: Progress, ...content: Content[]): void {
    setContent(
      this.heading,
      span("anb-caps", "Participant"),
      span("anb-title anb-prose", participant),
      span("anb-muted anb-push", `${formatCount(decided)} of ${formatCount(total)} decided`),
    );
    setContent(this.screen, content);
  }
}
