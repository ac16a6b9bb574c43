// What a table is drawn from: a kernel, or a saved page.

import type { ExplorerView } from "../explorer/explorer.ts";
import type { Setup } from "../explorer/payloads.ts";
import type { Ask } from "../shared/kernel.ts";
import type { Opened, Screen, TableRequests } from "./payloads.ts";

export interface TableSource {
  screen(): Promise<Screen>;
  turnTo(page: number): Promise<unknown>;
  /** Open the row that is `offset` rows after the one with this key. */
  open(key: number, offset: number): Promise<unknown>;
  /** A row's explorer, or else why it has none. */
  explorerOf(opened: Opened, search: Setup["search"]): Promise<ExplorerView | string>;
  /** Only a kernel can search, filter, sort and pick. */
  ask?: Ask<TableRequests>;
  /** Shown under the table. */
  note?: string;
}

/** Wait for a request that changes the table, and then redraw it or show the error. */
export type Act = (request: Promise<unknown>) => Promise<void>;
