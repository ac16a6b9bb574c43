// The explorer in a saved page, where every answer was worked out beforehand.

import { explorer } from "./explorer.js";

const saved = JSON.parse(document.getElementById("answers").textContent);

function savedTurns(id, count) {
  const found = [...(saved.turns[id] ?? saved.turns[id.split(":")[1]])];
  while (found.length < count && found[0]?.before) found.unshift(...saved.turns[found[0].before]);
  return found;
}

const SAVED_ANSWERS = {
  tree: () => saved.tree,
  turns: savedTurns,
  call: (round, position) => saved.calls[round][position],
  text: (key) => saved.texts[key],
  group: (id) => saved.groups[id]?.split(" ").filter(Boolean) ?? [],
  compare: (ids) => saved.comparisons[ids.join(" ")],
  pause: (id) => saved.pauses[id] ?? null,
  follow: (id) => id,
  deeds: () => [],
};

const dark = matchMedia("(prefers-color-scheme: dark)");
(dark.onchange = () => document.body.classList.toggle("anb-dark", dark.matches))();

const view = explorer(saved.setup, saved.point, async (name, ...args) => SAVED_ANSWERS[name](...args), () => {});
document.body.append(view.root);
view.refresh();
