import type { BatchDecision, Card, Decision, FilledCard, FilledForm, Pause } from "./payloads.ts";

/** The decision that a call starts with. One that is cut keeps waiting. */
function initialDecision(call: Card): Decision {
  if (call.cut) return "pause";
  return call.asks ? "reply" : "approve";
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
      const decision = this.rest === "reject" ? "reject" : initialDecision(call);
      this.calls.push(call);
      // With no prototype, so that an argument can be named "constructor".
      this.filled.push({ decision, text: "", edits: Object.create(null) });
    }
  }

  /** Put the whole of a call in place of its cut form. */
  replaceCutCall(index: number, whole: Card): void {
    this.calls[index] = whole;
    const filled = this.filled[index];
    if (filled.decision === "pause") filled.decision = initialDecision(whole);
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
