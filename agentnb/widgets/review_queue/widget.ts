// Entry point: the review queue.

import "./review-queue.css";
import type { RenderProps } from "@anywidget/types";
import { div } from "../shared/dom.ts";
import {
  connect,
  errorMessage,
  hideStaticCopy,
  type RequestWidgetTraits,
  waitingNotice,
} from "../shared/kernel.ts";
import type { Progress, QueueRequests } from "./payloads.ts";
import { QueueView } from "./queue.ts";

function render({ model, el }: RenderProps<RequestWidgetTraits>): () => void {
  let view: QueueView | undefined;
  const kernel = connect<QueueRequests>(model, () => {}); // a pause never changes while it is read

  function show(progress: Progress): void {
    view = new QueueView(kernel.ask, progress);
    el.replaceChildren(view.root);
    hideStaticCopy(view.root, model.get("_token"));
  }

  el.append(waitingNotice());
  kernel
    .ask("progress")
    .then(show, (error) => el.replaceChildren(div("anb-error", errorMessage(error))));
  return () => {
    view?.close();
    kernel.close();
  };
}

export default { render };
