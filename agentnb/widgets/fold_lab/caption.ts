// The sentence under the diagram that explains the current step, with "Back" and "Next".

import { div, html, span } from "../shared/dom.ts";
import { labButton } from "./elements.ts";
import type { Act, Lane, Mode, Scene, Step } from "./payloads.ts";

interface Caption {
  lead: string;
  detail: string;
}

const CAPTIONS: Record<Mode, Record<Exclude<Step, "fold">, Caption>> = {
  fold: {
    snapshot: { lead: "One snapshot.", detail: "Every call gets the same frozen state." },
    map: {
      lead: "Writes are data.",
      detail: "The calls run at once. Each returns its write, and the state stays as it is.",
    },
    barrier: {
      lead: "Wait for all.",
      detail: "Nothing is applied until the slowest call has finished or failed.",
    },
  },
  shared: {
    snapshot: { lead: "One live state.", detail: "Every call reads it before any has finished." },
    map: {
      lead: "A race.",
      detail: "Each call works from the value that it read, and stores its answer as it finishes.",
    },
    barrier: {
      lead: "Too late.",
      detail: "All the calls have finished, but the state was changed along the way.",
    },
  },
};

/** The letters of some lanes, such as "A and B". */
function named(lanes: Lane[]): string {
  return new Intl.ListFormat("en").format(lanes.map((lane) => lane.call));
}

/** The caption of the last step, which depends on what became of the writes. */
function outcomeCaption({ mode, picture }: Scene): Caption {
  const { lanes } = picture;
  const raising = lanes.filter((lane) => lane.error);
  if (raising.length > 0) {
    const fate = mode === "fold" ? "the state stays as it was" : "that write is not stored";
    const detail = `On the write of ${named(raising)}, so ${fate}. ${raising[0].error}`;
    return { lead: "The reducer raised.", detail };
  }
  const losers = named(lanes.filter((lane) => lane.lost));
  const winner = named(lanes.filter((lane) => lane.write && !lane.overwritten));
  if (picture.conflict) {
    const rule = "With no reducer, the last in call order wins";
    const detail = `${rule}: ${winner} overwrites ${losers}. A real run warns.`;
    return { lead: "WriteConflict.", detail };
  }
  if (mode === "fold") {
    const detail = "The reducer takes the writes in call order, whichever finished first.";
    return { lead: "One answer.", detail };
  }
  if (losers) {
    const detail = `Call ${winner} stored last. It never saw the work of ${losers}, and overwrote it.`;
    return { lead: "Lost update.", detail };
  }
  if (lanes.some((lane) => lane.overwritten)) {
    const detail = `Call ${winner} stored last, and its value happens to be the fold's answer.`;
    return { lead: "Right this time.", detail };
  }
  return { lead: "No race.", detail: "It takes two writers to lose an update." };
}

export function captionRow(scene: Scene, act: Act): HTMLElement {
  const { mode, step } = scene;
  const { lead, detail } = step === "fold" ? outcomeCaption(scene) : CAPTIONS[mode][step];
  const back = labButton("Back", "Back", () => act("advance", -1), {
    "aria-disabled": String(step === "snapshot"),
  });
  const next = labButton("Next", "Next", () => act("advance", 1), {
    class: "anb-primary",
    "aria-disabled": String(step === "fold"),
  });
  const caption = html("div", { role: "status" }, span("anb-title", lead), " ", detail);
  return div("anb-fold-story", caption, back, next);
}
