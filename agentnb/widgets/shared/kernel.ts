// Asking the kernel for what a view shows. The other end is `RequestWidget` in widget.py.
// Nothing bulky is kept in the widget's state, so a saved notebook stays small.

import type { AnyModel } from "@anywidget/types";
import { div, html } from "./dom.ts";

const SETTLING_MILLISECONDS = 300;
const STOPPED =
  "The kernel of this view has stopped. To go on, run the cell again, or reload the page.";

/** The roots of the views that a kernel has answered, by their widget's token. */
const liveViews = new Map<string, HTMLElement[]>();

/** The requests of one view: each one's name, with the signature of its handler in Python. */
export type RequestTable = Record<string, (...args: never[]) => unknown>;

/** Make a request, and get its response. It rejects with the error that Python raised. */
export type Ask<Requests extends RequestTable> = <Name extends keyof Requests & string>(
  name: Name,
  ...args: Parameters<Requests[Name]>
) => Promise<ReturnType<Requests[Name]>>;

/** The synced traits that every `RequestWidget` has. */
export interface RequestWidgetTraits {
  _token: string;
}

/** A notice that the data has changed, or the response to a request, with its JSON in a buffer. */
type KernelMessage = { changed: true } | { id: string; error?: string };

interface PendingRequest {
  resolve(json: string): void;
  reject(error: Error): void;
}

export interface Connection<Requests extends RequestTable> {
  ask: Ask<Requests>;
  close(): void;
}

/** Connect a view to its widget in the kernel. `onChange` is called when it should ask again. */
export function connect<Requests extends RequestTable>(
  model: Pick<AnyModel, "get" | "on" | "off" | "send">,
  onChange: () => void,
): Connection<Requests> {
  const pending = new Map<string, PendingRequest>();
  // One widget can have several views, and each of them receives every response.
  const viewId = Math.random().toString(36).slice(2);
  let requestCount = 0;

  let settling: ReturnType<typeof setTimeout> | undefined;

  const onStopped = () => showStopped(model.get("_token"));

  /** A kernel that crashed or was shut down gives no sign, until a message cannot be sent. */
  function send(message: object): void {
    try {
      model.send(message);
    } catch {
      onStopped();
    }
  }

  /** Once the messages stop for a moment, have the kernel bring the static copy up to date. */
  function reportWhenSettled(): void {
    clearTimeout(settling);
    settling = setTimeout(() => send({ settled: true }), SETTLING_MILLISECONDS);
  }

  function close(): void {
    clearTimeout(settling);
    model.off("msg:custom", receive);
    model.off("comm_live_update", onStopped);
  }

  function receive(message: KernelMessage, buffers: DataView[]): void {
    reportWhenSettled();
    if ("changed" in message) {
      onChange();
      return;
    }
    const request = pending.get(message.id);
    if (!request) return;
    pending.delete(message.id);
    if (message.error === undefined) request.resolve(new TextDecoder().decode(buffers[0]));
    else request.reject(new Error(message.error));
  }

  const ask: Ask<Requests> = async (name, ...args) => {
    requestCount += 1;
    const id = `${viewId}-${requestCount}`;
    const json = await new Promise<string>((resolve, reject) => {
      pending.set(id, { resolve, reject });
      send({ id, name, args });
    });
    return JSON.parse(json);
  };

  model.on("msg:custom", receive);
  model.on("comm_live_update", onStopped); // which ipywidgets sends when the kernel restarts
  return { ask, close };
}

/** The text of something that was thrown. */
export function errorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** What a widget holds until the kernel first responds. */
export function waitingNotice(): HTMLElement {
  return div("anb-muted", "Waiting for the kernel…");
}

/**
 * Mark a view as live, and hide the static copy beside it for as long as the view is there and its
 * kernel runs. When the kernel stops or restarts, a notice and the copy take the view's place.
 */
export function hideStaticCopy(root: HTMLElement, token: string): void {
  if (root.classList.contains("anb-live")) return;
  root.classList.add("anb-live");
  const copy = `.anb-static-${token}`;
  root.append(html("style", {}, `${copy}, .jp-OutputArea-child:has(${copy}) {display: none}`));
  liveViews.set(token, [...(liveViews.get(token) ?? []), root]);
}

/** Put a notice in the place of a widget's views, which uncovers its static copy. */
function showStopped(token: string): void {
  for (const root of liveViews.get(token) ?? []) {
    root.replaceWith(div("anb anb-section anb-stopped", div("anb-muted", STOPPED)));
  }
  liveViews.delete(token);
}
