// Line diffs of files.

import { linkButton } from "../shared/controls.ts";
import { type Content, code, div, html, setContent, span } from "../shared/dom.ts";
import { formatCount, plural } from "../shared/format.ts";
import type { DiffLine, FileDiff, FolderDiff } from "./payloads.ts";

const FIRST_LINES = 16; // of a long diff, until the rest are asked for
const MAX_OPEN_FILES = 4; // of a diff with more, the others start with no lines
const MIN_HIDDEN_LINES = 5; // fewer are not worth a button

function diffLine([sign, oldNumber, newNumber, text]: DiffLine): HTMLElement {
  if (sign === "…") return div("anb-diff-remark", text);
  return html(
    "div",
    { class: "anb-diff-line", "data-sign": sign },
    span("anb-line-number", oldNumber),
    span("anb-line-number", newNumber),
    span("anb-sign", sign),
    code(text),
  );
}

/** A file's first lines, with a button for the rest. */
export function diffLines({ lines }: FileDiff, firstCount = FIRST_LINES): Content {
  if (lines.length === 0) return null;
  const box = div("anb-diff-lines");
  const showAll = () => setContent(box, lines.map(diffLine));
  const hiddenCount = lines.length - firstCount;
  if (hiddenCount < MIN_HIDDEN_LINES) {
    showAll();
  } else {
    const label = firstCount > 0 ? `Show ${plural(hiddenCount, "more line")}` : "Show the lines";
    setContent(box, lines.slice(0, firstCount).map(diffLine), linkButton(label, showAll));
  }
  return box;
}

/** What kind of change it is, and how many lines came and went. */
export function diffHeadline({ note, added, removed }: FileDiff): Content {
  return [
    note && span("anb-muted", note),
    added > 0 && span("anb-added", `+${formatCount(added)}`),
    removed > 0 && span("anb-removed", `−${formatCount(removed)}`),
  ];
}

function fileDiff(slot: string, file: FileDiff, index: number): HTMLElement {
  const name = [span("anb-muted", `${slot}:`), html("b", {}, code(file.path))];
  return div(
    "anb-file",
    div("anb-file-heading", name, diffHeadline(file)),
    diffLines(file, index < MAX_OPEN_FILES ? FIRST_LINES : 0),
  );
}

export function folderDiffs(folders: FolderDiff[]): Content {
  return folders.map(({ slot, files, remarks }) => [
    files.map((file, index) => fileDiff(slot, file, index)),
    remarks.map((remark) =>
      div("anb-file-heading anb-muted", span("", `${slot}:`), span("", remark)),
    ),
  ]);
}
