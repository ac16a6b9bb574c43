// Entry point: a study in a saved page, which may hold the branches of only some repeats.

import "./study.css";
import { savedExplorer } from "../explorer/saved-explorer.ts";
import { formatCount, plural } from "../shared/format.ts";
import { followSystemTheme, readPageData } from "../shared/page.ts";
import type { Overview, Report } from "./payloads.ts";
import type { RepeatPosition } from "./samples.ts";
import { type RepeatView, type StudySource, StudyView } from "./study.ts";

function keyOf({ task, repeat }: RepeatPosition): string {
  return `${task} ${repeat}`;
}

function savedSource({ overview, otherMetrics, limit, opened }: Report): StudySource {
  const savedCount = Object.keys(opened).length;
  const runCount = overview.grid.flat().filter(Boolean).length;
  const share = `${formatCount(savedCount)} of ${plural(runCount, "repeat")}`;
  const shortfall = `To stay within ${limit} MB, this page has the branches of ${share}.`;
  const isSaved = (position: RepeatPosition) => keyOf(position) in opened;

  async function load(position: RepeatPosition): Promise<RepeatView> {
    if (!isSaved(position)) {
      return { errors: [], whyAbsent: `${shortfall} This one is only in the store.` };
    }
    const { line, lost, branches } = opened[keyOf(position)];
    return { line, errors: lost, explorer: branches && savedExplorer(branches) };
  }

  async function loadMetric(name: string): Promise<Overview> {
    return otherMetrics.find(({ picker }) => picker?.metric === name) ?? overview;
  }

  if (savedCount === runCount) return { load, loadMetric };
  const note = `${shortfall} Their numbers are underlined.`;
  return { load, loadMetric, isUnderlined: isSaved, note };
}

followSystemTheme();
const report = readPageData<Report>();
const view = new StudyView(report.overview, savedSource(report));
document.body.append(view.root);
if (report.opensAt) view.openAt(report.opensAt);
