// An explorer with no kernel. It reads the responses that page.py worked out beforehand.

import type { Comparison } from "../compare/payloads.ts";
import type { Ask } from "../shared/kernel.ts";
import { find, turnsWithin } from "../timeline/saved.ts";
import { ExplorerView } from "./explorer.ts";
import {
  type ConversationTurn,
  type ExplorerRequests,
  nodeOf,
  type ReadRequests,
  type SavedResponses,
} from "./payloads.ts";

/** Each turn is saved once, so the turns up to a checkpoint are gathered by walking back. */
function turnsUpTo(saved: SavedResponses, id: string): ConversationTurn[] {
  const [branch] = id.split(":");
  const turnAt = (node: string) => saved.turns[`${branch}:${node}`] ?? saved.turns[node];
  const newestFirst = [];
  for (let [turn] = turnAt(nodeOf(id)); turn; [turn] = turn.before ? turnAt(turn.before) : []) {
    newestFirst.push(turn);
  }
  return newestFirst.reverse();
}

/** The page of a comparison that has the branch at `position`. */
function pageOf(saved: SavedResponses, ids: string[], position: number): Comparison {
  const key = ids.join(" ");
  const pages = saved.comparisons.find((each) => each.ids.join(" ") === key)?.pages ?? [];
  return pages.find(({ offset, arms }) => position < offset + arms.length) ?? pages[0];
}

export function savedExplorer(saved: SavedResponses): ExplorerView {
  const handlers: ReadRequests = {
    tree: () => saved.tree,
    outline: (id) => turnsUpTo(saved, id).flatMap((turn) => turn.outline ?? []),
    turns: (id, count, bounds) => turnsWithin(turnsUpTo(saved, id), count, bounds),
    find: (id, text) => find(saved, turnsUpTo(saved, id), text),
    call: (round, position) => saved.calls[round][position],
    text: (key) => saved.texts[key],
    group: (id) => saved.comparisons[saved.groups[id]]?.ids ?? [],
    compare: (ids, position) => pageOf(saved, ids, position),
    originOfMany: (id) => saved.origins[id] ?? null,
    distribution: (id) => saved.distributions[id],
    pause: (id) => saved.pauses[id]?.first ?? null,
    moreCalls: (id) => saved.pauses[id].more,
    wholeCall: (id, index) => saved.pauses[id].whole[index],
    follow: (id) => id,
    clicks: () => [],
  };
  async function ask(name: keyof ReadRequests, ...args: unknown[]): Promise<unknown> {
    return Reflect.apply(handlers[name], undefined, args);
  }
  // A read-only explorer draws no button that would make one of the other requests.
  return new ExplorerView(saved, ask as Ask<ExplorerRequests>);
}
