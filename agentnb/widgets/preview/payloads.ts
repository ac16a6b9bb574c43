// The shape of what summary.py sends.

import type { FolderDiff } from "../diff/payloads.ts";

/** What a batch did on a throwaway snapshot. */
export interface PreviewSummary {
  calls: { call: string; outcome: string; output: string }[];
  /** Each change of a plain value, in words. */
  changes: string[];
  folders: FolderDiff[];
  /** These say what is left out, or that nothing changed. */
  remarks: string[];
  /** What the turn would fail with. */
  error: string | null;
}
