// Entry point: any widget in a saved page. Its own script draws it, with a stand-in for the kernel.

import { followSystemTheme, readPageData } from "./page.ts";

const READ_ONLY = "Read-only: this is a saved page, with no kernel to ask.";

/** What `widget_page` in page.py embeds. */
interface SavedWidget {
  script: string;
  traits: Record<string, unknown>;
  /** By the name of the request. */
  responses: Record<string, unknown>;
}

type Listener = (message: object, buffers: Uint8Array[]) => void;

/** As much of a widget's model as the views use. */
function standInModel({ traits, responses }: SavedWidget): object {
  const listeners = new Set<Listener>();

  function send({ id, name }: { id?: string; name: string }): void {
    if (!id) return; // a notice, which needs no response
    const message = name in responses ? { id } : { id, error: READ_ONLY };
    const buffer = new TextEncoder().encode(JSON.stringify(responses[name]));
    for (const listener of listeners) listener(message, [buffer]);
  }

  return {
    get: (name: string) => traits[name],
    set: (name: string, value: unknown) => Object.assign(traits, { [name]: value }),
    save_changes: () => {},
    on: (event: string, listener: Listener) => event === "msg:custom" && listeners.add(listener),
    off: (_event: string, listener: Listener) => listeners.delete(listener),
    send,
  };
}

followSystemTheme();
const saved = readPageData<SavedWidget>();
const address = URL.createObjectURL(new Blob([saved.script], { type: "text/javascript" }));
const widget = (await import(address)).default;
const el = document.body.appendChild(document.createElement("main"));
widget.render({ model: standInModel(saved), el });
