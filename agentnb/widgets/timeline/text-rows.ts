// The rows of the timeline that have words and no track: messages, events and the fold.

import { folderDiffs } from "../diff/diff.ts";
import { type Content, classes, code, div, html, span } from "../shared/dom.ts";
import { formatCount } from "../shared/format.ts";
import { chip } from "../shared/marks.ts";
import type { Change, Fold, ProcessEvent, Turn } from "../shared/payloads.ts";
import type { MessageParts } from "./messages.ts";

/** A row with a small title, such as "User", to the left of its body. */
export function textRow(title: string, body: Content, className = ""): HTMLElement {
  return div(classes("anb-speech", className), span("anb-caps", title), body);
}

/** The rows of one message, which the cursor can be on if it is in the history. */
export function messageRows(message: MessageParts | undefined, ...rows: Content[]): HTMLElement {
  return html(
    "div",
    { class: "anb-message", "data-number": message?.number },
    rows,
    message?.below,
  );
}

/** A message that the model reads as the user's. */
export function userRow(title: string, body: Content, message?: MessageParts): Content {
  return messageRows(message, textRow(title, [body, message?.button], "anb-user"));
}

/** A process's events, if there are any. */
export function eventRow(title: string, events: ProcessEvent[]): Content {
  if (events.length === 0) return null;
  const listed = events.map(([text, isHeard], index) => [
    index > 0 && ", ",
    code(text),
    !isHeard && [" ", chip("error", "no step listens")],
  ]);
  return textRow(title, div("", listed), "anb-fold");
}

function pathLine(path: string, ...content: Content[]): HTMLElement {
  return div("", html("code", { class: "anb-path" }, path), " ", content);
}

function changeLine([path, before, after]: Change): HTMLElement {
  if (before === null) return pathLine(path, span("anb-muted", "added "), code(after));
  return pathLine(path, html("code", { class: "anb-muted" }, before), " → ", code(after));
}

/** What a person changed in the state, if anything. */
export function stateEditRow({ stateEdits, fileEdits }: Turn): Content {
  if (stateEdits.length === 0 && fileEdits.length === 0) return null;
  return textRow("Set", div("", stateEdits.map(changeLine), folderDiffs(fileEdits)), "anb-edit");
}

function hasChanged({ changes, files }: Fold): boolean {
  return changes.length > 0 || files.length > 0;
}

/** How a slot changed, path by path. */
function changeLines(fold: Fold): Content {
  if (!hasChanged(fold) && fold.folded) {
    return pathLine(fold.slot, span("anb-muted", "unchanged"));
  }
  return [fold.changes.map(changeLine), folderDiffs(fold.files)];
}

/** Says that a reducer raised. In a batch that folds each call, the earlier writes stand. */
function notFoldedLine(fold: Fold): HTMLElement {
  const what = hasChanged(fold) ? "last write not folded" : "not folded";
  return pathLine(fold.slot, chip("error", `${what}: a reducer raised`));
}

/** What each call wrote to a slot, with the overwritten writes struck out. */
function writersLine({ writers, count, conflict }: Fold): HTMLElement {
  const lead = conflict
    ? [chip("error", "⚠ conflict"), " no reducer, so the last write wins:"]
    : "in call order:";
  const writes = writers.map(([position, value, isOverwritten]) => [
    " ",
    span("anb-position", position),
    html(isOverwritten ? "s" : "span", {}, code(value)),
  ]);
  const hiddenCount = count - writers.length;
  return div("anb-muted", lead, hiddenCount > 0 && ` ${formatCount(hiddenCount)} more,`, writes);
}

/** The files whose writes were lost, since a later call wrote the same path. */
function lostFilesLine({ lostFiles, lostCount }: Fold): HTMLElement {
  const lost = lostFiles.map(([position, path]) => [
    " ",
    span("anb-position", position),
    html("s", {}, code(path)),
  ]);
  const lead = [chip("error", "⚠ conflict"), " the last write to a path wins, so these are lost:"];
  const hiddenCount = lostCount - lostFiles.length;
  return div("anb-muted", lead, lost, hiddenCount > 0 && ` and ${formatCount(hiddenCount)} more`);
}

/** What a batch, or one call that was folded by itself, did to the state. */
export function foldRow(folds: Fold[]): Content {
  if (folds.length === 0) return null;
  const lines = folds.map((fold) => [
    changeLines(fold),
    fold.moreChanges && div("anb-muted", "and more"),
    !fold.folded && notFoldedLine(fold),
    fold.lostFiles.length > 0 ? lostFilesLine(fold) : fold.count > 1 && writersLine(fold),
  ]);
  return textRow("Fold", div("", lines), "anb-fold");
}
