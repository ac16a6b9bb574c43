// Entry point: the fold lab. Python works out every value, and this only asks and draws.

import "./fold-lab.css";
import type { RenderProps } from "@anywidget/types";
import { pythonLine, viewRoot } from "../shared/controls.ts";
import { type Content, consume, div, html, setContent } from "../shared/dom.ts";
import {
  connect,
  errorMessage,
  hideStaticCopy,
  type RequestWidgetTraits,
} from "../shared/kernel.ts";
import { captionRow } from "./caption.ts";
import { diagram } from "./diagram.ts";
import type { Act, FoldLabRequests, Scene } from "./payloads.ts";
import { settingsRow } from "./settings.ts";
import { strip } from "./strip.ts";

const ARROW_STEPS: Partial<Record<string, number>> = { ArrowLeft: -1, ArrowRight: 1 };

function drawScene(scene: Scene, act: Act): Content {
  return [
    settingsRow(scene, act),
    div("anb-section", diagram(scene, act), captionRow(scene, act)),
    div("anb-section", strip(scene, act), pythonLine(scene.picture.python)),
  ];
}

/** The arrow keys move a call while the focus is on one of its buttons, and otherwise step. */
function onKeyDown(event: KeyboardEvent, act: Act): void {
  const by = ARROW_STEPS[event.key];
  if (!by || event.altKey || event.ctrlKey || event.metaKey) return;
  consume(event);
  const call = (event.target as Element).closest<HTMLElement>("[data-call]")?.dataset.call;
  if (call) act("move", call, by);
  else act("advance", by);
}

/** Replace an element's content, and hand the focus to the new button with the same key. */
function redrawKeepingFocus(body: HTMLElement, content: Content): void {
  const focused = document.activeElement;
  const key = focused instanceof HTMLElement && body.contains(focused) && focused.dataset.key;
  setContent(body, content);
  if (!key) return;
  const successor = body.querySelector<HTMLElement>(`[data-key="${CSS.escape(key)}"]`) ?? body;
  successor.focus({ preventScroll: true });
}

function render({ model, el }: RenderProps<RequestWidgetTraits>): () => void {
  const body = html("div", {
    class: "anb-fold",
    tabindex: 0,
    role: "group",
    "aria-label": "Fold lab",
  });
  const root = viewRoot(body);
  const kernel = connect<FoldLabRequests>(model, refresh);
  const act: Act = (name, ...args) => {
    kernel.ask(name, ...args).catch(showError);
  };

  function show(content: Content): void {
    redrawKeepingFocus(body, content);
    if (!el.contains(root)) el.append(root);
    hideStaticCopy(root, model.get("_token"));
  }

  function showError(error: unknown): void {
    show([...body.children, div("anb-section anb-error", errorMessage(error))]);
  }

  function refresh(): void {
    kernel.ask("scene").then((scene) => show(drawScene(scene, act)), showError);
  }

  body.addEventListener("keydown", (event) => onKeyDown(event, act));
  refresh();
  return kernel.close;
}

export default { render };
