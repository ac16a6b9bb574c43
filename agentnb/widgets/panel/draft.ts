import type { BatchDecision, Card, Decision, FilledCard, FilledForm, Pause } from "./payloads.ts";

/** The decision that a call starts with. One that is cut keeps waiting. */
function initialDecision(call: Card): Decision {
  if (call.cut) return "pause";
  return call.asks ? "reply" : "approve";
}

/** How a call's card starts: as it was decided, if it has been. */
function initialCard(call: Card): FilledCard {
  // With no prototype, so that an argument can be named "constructor".
  const card = { decision: initialDecision(call), text: "", edits: Object.create(null) };
  if (!call.decided || call.cut) return card;
  const { decision, text, edits } = call.decided;
  if (decision === "halt" || decision === "resample") return card;
  const takesText = decision === "reject" || decision === "reply";
  return { decision, text: takesText ? text : "", edits: Object.assign(card.edits, edits) };
}

/**
 * The calls of one pause that have been shown, and what the user has filled in for them.
 * It outlives the elements, so that nothing typed is lost when the panel is redrawn.
 */
export class Draft {
  readonly calls: Card[] = [];
  readonly filled: FilledCard[] = [];
  /** The decision for the calls that have not been shown. */
  rest: "pause" | "reject" = "pause";
  /** If set, this takes the place of every call's own decision. */
  batch: BatchDecision | null = null;
  haltReason = "";
  private readonly totalCount: number;

  constructor(pause: Pause) {
    this.totalCount = pause.count;
    this.addCalls(pause.calls);
    const decided = pause.calls.flatMap((call) => call.decided ?? []);
    const halt = decided.find(({ decision }) => decision === "halt");
    if (halt) {
      this.batch = "halt";
      this.haltReason = halt.text;
    } else if (decided.some(({ decision }) => decision === "resample")) {
      this.batch = "resample";
    }
  }

  get hiddenCount(): number {
    return this.totalCount - this.calls.length;
  }

  /** Has every call been shown, and none of them cut? */
  get isAllShown(): boolean {
    return this.hiddenCount === 0 && !this.calls.some((call) => call.cut);
  }

  get decidesAny(): boolean {
    return this.batch !== null || this.filled.some(({ decision }) => decision !== "pause");
  }

  get receipts(): string[] {
    return this.calls.flatMap((call) => call.receipt ?? []);
  }

  /** All that the user has chosen and typed, as a text that changes when any of it does. */
  get choices(): string {
    const calls = this.filled.map(({ decision, text, edits }) =>
      decision === "approve" ? Object.entries(edits).sort() : [decision, text],
    );
    return JSON.stringify([calls, this.rest, this.batch]);
  }

  addCalls(calls: Card[]): void {
    for (const call of calls) {
      const filled = initialCard(call);
      if (this.rest === "reject") filled.decision = "reject";
      this.calls.push(call);
      this.filled.push(filled);
    }
  }

  /** Put the whole of a call in place of its cut form. */
  replaceCutCall(index: number, whole: Card): void {
    this.calls[index] = whole;
    if (this.filled[index].decision === "pause") this.filled[index] = initialCard(whole);
  }

  /** Approve the calls that have been shown in full. Hidden ones keep waiting. */
  approveShown(): void {
    this.rest = "pause";
    for (const [index, call] of this.calls.entries()) {
      if (!call.cut) this.filled[index].decision = "approve";
    }
  }

  rejectAll(): void {
    this.rest = "reject";
    for (const filled of this.filled) filled.decision = "reject";
  }

  toForm(): FilledForm {
    if (this.batch) return { batch: this.batch, reason: this.haltReason, receipts: [] };
    return { calls: this.filled, rest: this.rest, receipts: this.receipts };
  }
}
