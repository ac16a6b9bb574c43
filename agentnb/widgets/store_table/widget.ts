// Entry point: the table as a widget, on a kernel.

import "./store-table.css";
import type { RenderProps } from "@anywidget/types";
import { ExplorerView } from "../explorer/explorer.ts";
import type { ExplorerRequests, Setup } from "../explorer/payloads.ts";
import { ChangeDetector } from "../shared/change-detector.ts";
import {
  type Ask,
  connect,
  hideStaticCopy,
  type RequestWidgetTraits,
  waitingNotice,
} from "../shared/kernel.ts";
import type { Opened, TableRequests } from "./payloads.ts";
import { TableView } from "./table.ts";

function render({ model, el }: RenderProps<RequestWidgetTraits>): () => void {
  const { ask, close } = connect<TableRequests>(model, () => view.refresh());

  async function explorerOf(
    { key, visit }: Opened,
    search: Setup["search"],
  ): Promise<ExplorerView> {
    const { setup, point } = await ask("initialView", key);
    const explore = (name: string, ...args: unknown[]) => ask("explore", key, name, args);
    const initial = { setup: { ...setup, search }, point };
    const explorer = new ExplorerView(initial, explore as Ask<ExplorerRequests>);
    const changes = new ChangeDetector();
    explorer.onDrawn = (choices) => {
      const { selectedId } = explorer;
      if (changes.hasChanged([selectedId, choices]))
        ask("explorerDrawn", visit, selectedId, choices);
    };
    return explorer;
  }

  const view = new TableView({
    ask,
    explorerOf,
    screen: () => ask("screen"),
    turnTo: (page) => ask("set", { page }),
    open: (key, offset) => ask("open", key, offset),
  });
  el.append(waitingNotice());
  view.refresh().then(() => {
    el.replaceChildren(view.root);
    hideStaticCopy(view.root, model.get("_token"));
  });
  return close;
}

export default { render };
