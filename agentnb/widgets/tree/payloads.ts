// The shape of what rows.py sends.

/** One point of the tree. It is a list and not an object, since a store can have thousands. */
export type TreeRow = [
  /** Its checkpoint, or "" for the start of a conversation. */
  id: string,
  /** An index into the list of rows. Parents come first. */
  parent: number | null,
  status: string,
  /** The message or the decision that led here. */
  edge: string,
  /** What waits here. */
  caption: string,
  /** The label of the branch that ends here, or "". */
  label: string,
  /** The arms that came here as one, such as "a + b", or "". */
  sharedBy: string,
  /** Is its edge an edit, or a change of state? */
  isEdit: boolean,
  /** Is its branch a fork of another? */
  isFork: boolean,
];
