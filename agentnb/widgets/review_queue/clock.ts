// Times how long a pause is on screen. It runs in the browser, so the network is not timed.

import type { Timing } from "./payloads.ts";

/** The browser's local storage, or null where it is forbidden, as in a sandboxed frame. */
function storage(): Storage | null {
  try {
    return localStorage;
  } catch {
    return null;
  }
}

/**
 * Counts while an element can be seen: its tab is in front, and it is not scrolled away.
 * Its reading is kept in the browser's local storage, so a reload or a second tab adds to it.
 */
export class Clock {
  private readonly storageKey: string;
  private readonly observer = new IntersectionObserver((entries) => {
    this.isInView = entries[entries.length - 1].isIntersecting;
    this.update();
  });
  private readonly listeners = new AbortController();
  private timing: Timing = { seconds: 0, interruptions: 0 };
  /** The `performance.now()` at which it last started, or null while it stands still. */
  private since: number | null = null;
  private isInView = false;
  private isHeld = false;

  constructor(key: string, element: Element) {
    this.storageKey = `agentnb-review-${key}`;
    const { signal } = this.listeners;
    document.addEventListener("visibilitychange", () => this.update(), { signal });
    window.addEventListener("pagehide", () => this.stop(), { signal });
    this.observer.observe(element);
  }

  /** Stand still while an answer is being sent, and give the reading. */
  hold(): Timing {
    this.isHeld = true;
    this.stop();
    return { ...this.timing, seconds: Math.round(this.timing.seconds * 1000) / 1000 };
  }

  /** Go on after `hold`, since the answer was not taken. */
  release(): void {
    this.isHeld = false;
    if (this.isVisible) this.since = performance.now();
  }

  /** Stop for good. The reading is kept for the next time that the pause is shown. */
  close(): void {
    this.stop();
    this.observer.disconnect();
    this.listeners.abort();
  }

  /** Stop for good and drop the reading, since the pause has been decided. */
  discard(): void {
    this.close();
    storage()?.removeItem(this.storageKey);
  }

  private get isVisible(): boolean {
    return this.isInView && document.visibilityState === "visible";
  }

  private update(): void {
    if (this.isVisible && !this.isHeld) this.start();
    else this.stop();
  }

  private start(): void {
    if (this.since !== null) return;
    const saved: Timing | null = JSON.parse(storage()?.getItem(this.storageKey) ?? "null");
    if (saved && saved.seconds > this.timing.seconds) this.timing = saved;
    if (this.timing.seconds > 0) this.timing.interruptions += 1;
    this.since = performance.now();
  }

  private stop(): void {
    if (this.since === null) return;
    this.timing.seconds += (performance.now() - this.since) / 1000;
    this.since = null;
    storage()?.setItem(this.storageKey, JSON.stringify(this.timing));
  }
}
