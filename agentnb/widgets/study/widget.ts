// Entry point: a study as a widget, on a kernel.

import "./study.css";
import type { RenderProps } from "@anywidget/types";
import { ExplorerView } from "../explorer/explorer.ts";
import type { ExplorerRequests } from "../explorer/payloads.ts";
import { div } from "../shared/dom.ts";
import {
  type Ask,
  connect,
  errorMessage,
  hideStaticCopy,
  type RequestWidgetTraits,
  waitingNotice,
} from "../shared/kernel.ts";
import type { Overview, StudyRequests } from "./payloads.ts";
import type { RepeatPosition } from "./samples.ts";
import { type RepeatView, StudyView } from "./study.ts";

function render({ model, el }: RenderProps<RequestWidgetTraits>): () => void {
  let view: StudyView | undefined;
  const kernel = connect<StudyRequests>(model, () => view?.refresh());

  async function load({ task, repeat }: RepeatPosition): Promise<RepeatView> {
    const { line, lost, branches } = await kernel.ask("open", task, repeat);
    const ask = (name: string, ...args: unknown[]) =>
      kernel.ask("explore", task, repeat, name, args);
    const explorer = branches && new ExplorerView(branches, ask as Ask<ExplorerRequests>);
    if (explorer) {
      explorer.onDrawn = (choices) => {
        kernel.ask("explorerDrawn", task, repeat, explorer.selectedId, choices);
      };
    }
    return { line, errors: lost, explorer };
  }

  function show(overview: Overview): void {
    view = new StudyView(overview, {
      load,
      loadMetric: (name) => kernel.ask("metric", name),
      countRequests: () => kernel.ask("countRequests"),
    });
    el.replaceChildren(view.root);
    hideStaticCopy(view.root, model.get("_token"));
  }

  function showError(error: unknown): void {
    el.replaceChildren(div("anb-error", errorMessage(error)));
  }

  el.append(waitingNotice());
  kernel.ask("overview").then(show, showError);
  return kernel.close;
}

export default { render };
