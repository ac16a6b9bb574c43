// Entry point: the explorer as a widget, on a kernel.

import "./explorer.css";
import type { RenderProps } from "@anywidget/types";
import {
  connect,
  hideStaticCopy,
  type RequestWidgetTraits,
  waitingNotice,
} from "../shared/kernel.ts";
import { ExplorerView } from "./explorer.ts";
import type { Choices, ExplorerRequests, Setup } from "./payloads.ts";

interface Traits extends RequestWidgetTraits {
  _setup: Setup;
  /** The id of the selected checkpoint. Either side can set it. */
  _point: string;
  _choices: Choices;
}

function render({ model, el }: RenderProps<Traits>): () => void {
  const kernel = connect<ExplorerRequests>(model, onStoreChange);
  const initial = { setup: model.get("_setup"), point: model.get("_point") };
  const view = new ExplorerView(initial, kernel.ask, sendSelection);

  // A long notebook has many views, so one that is out of sight refreshes when it comes back.
  const visibility = new IntersectionObserver(onVisibilityChange, { rootMargin: "400px" });
  let isInSight = true;
  let isOutOfDate = false;

  function refreshIfDue(): void {
    if (!isInSight || !isOutOfDate) return;
    isOutOfDate = false;
    view.refresh({ storeChanged: true });
  }

  function onStoreChange(): void {
    isOutOfDate = true;
    refreshIfDue();
  }

  function onVisibilityChange(entries: IntersectionObserverEntry[]): void {
    isInSight = entries[entries.length - 1].isIntersecting;
    refreshIfDue();
  }

  function sendSelection(id: string): void {
    model.set("_point", id);
    model.save_changes();
  }

  function receiveSelection(): void {
    view.selectFromKernel(model.get("_point"));
  }

  view.onDrawn = (choices) => {
    model.set("_choices", choices);
    model.save_changes();
  };
  model.on("change:_point", receiveSelection);
  el.append(waitingNotice());
  view.refresh().then(() => {
    el.replaceChildren(view.root);
    hideStaticCopy(view.root, model.get("_token"));
    visibility.observe(view.root);
  });
  return () => {
    model.off("change:_point", receiveSelection);
    visibility.disconnect();
    kernel.close();
  };
}

export default { render };
