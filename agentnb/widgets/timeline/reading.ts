// What the rows of a timeline can use of the view that they are in.

import type { Explorer } from "../explorer/part.ts";

/** Draws a text in a richer form, or gives null if it has none. */
export type Format = (text: string) => HTMLElement | null;

export interface Reading extends Pick<Explorer, "ask" | "showError" | "openCalls"> {
  /** The text that is searched for, which is marked wherever it occurs. */
  readonly search?: string;
  /** For the model's words. It is passed in, so that a view without it has a smaller bundle. */
  readonly markdown?: Format;
}
