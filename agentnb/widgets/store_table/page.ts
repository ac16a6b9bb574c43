// Entry point: the table in a saved page, which may hold only some of its conversations.

import "./store-table.css";
import { savedExplorer } from "../explorer/saved-explorer.ts";
import { formatCount, plural } from "../shared/format.ts";
import { followSystemTheme, readPageData } from "../shared/page.ts";
import type { SavedTable } from "./payloads.ts";
import type { TableSource } from "./source.ts";
import { TableView } from "./table.ts";

function savedSource({ screen, listed, limit, explorers }: SavedTable): TableSource {
  const { pageSize } = screen;
  let { opened, selected } = screen;
  let { start } = screen.page;
  const savedCount = listed.rows.filter((row) => row.key in explorers).length;
  const share = `${formatCount(savedCount)} of ${plural(listed.rows.length, "conversation")}`;
  const shortfall = `To stay within ${limit} MB, this page can open ${share}.`;

  return {
    note: savedCount < listed.rows.length ? shortfall : undefined,
    async screen() {
      const page = { ...listed, start, rows: listed.rows.slice(start, start + pageSize) };
      return { ...screen, page, opened, selected };
    },
    async turnTo(page) {
      start = page * pageSize;
    },
    async open(key, offset) {
      const index = listed.rows.findIndex((row) => row.key === key) + offset;
      const row = listed.rows[index];
      selected = row.cells[listed.columns.indexOf("label")];
      opened = { key: row.key, visit: 0, message: row.hit?.message ?? null };
      start = index - (index % pageSize);
    },
    async explorerOf({ key }, search) {
      const saved = explorers[key];
      if (!saved) return `${shortfall} This one is only in the store.`;
      return savedExplorer({ ...saved, setup: { ...saved.setup, search } });
    },
  };
}

followSystemTheme();
const view = new TableView(savedSource(readPageData<SavedTable>()));
document.body.append(view.root);
view.refresh();
