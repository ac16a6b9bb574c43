// The shapes of the records in analysis/file_diffs.py and compare/files.py.

/** A line that was added, removed or kept, or with "…" a remark such as "9 unchanged lines". */
export type DiffLine = [
  sign: "+" | "-" | " " | "…",
  oldNumber: number | null,
  newNumber: number | null,
  text: string,
];

/** What changed at one path. */
export interface FileDiff {
  path: string;
  /** What its lines do not tell, such as "now executable", or "". */
  note: string;
  /** How many lines were added and removed, shown or not. */
  added: number;
  removed: number;
  lines: DiffLine[];
}

/** What changed in one slot that holds a folder. */
export interface FolderDiff {
  slot: string;
  files: FileDiff[];
  /** These count the files that are left out, and git's own. */
  remarks: string[];
}

/** The paths of one slot at which some arms differ. */
export interface ComparedFolder {
  slot: string;
  /** What each arm's diff starts from, such as "since the fork". */
  since: string;
  /** Each arm has a diff, or a word such as "unchanged", or "" if it has no such folder. */
  rows: [path: string, cells: (FileDiff | string)[]][];
  /** How many paths are left out. */
  more: number;
}
