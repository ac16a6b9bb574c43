// Finding a search's text in what is shown, as `store.search` finds it, and marking it.

import { html } from "../shared/dom.ts";

const MAX_MARKS = 500; // in one text

function foldCharacter(character: string): string {
  if (character === "ı") return character; // its capital, I, folds to another letter
  return character.toLowerCase().toUpperCase().toLowerCase();
}

/** Texts that Python's `str.casefold` makes equal are equal after this. */
export function casefold(text: string): string {
  return text.replace(/[A-Z\P{ASCII}]/gu, foldCharacter);
}

export function contains(text: string, search: string): boolean {
  return search !== "" && casefold(text).includes(casefold(search));
}

/** Where each match starts and ends in a text. Folding can change a length, as from ß to ss. */
export function matches(text: string, search: string): [start: number, end: number][] {
  if (!contains(text, search)) return [];
  const starts: number[] = []; // of the character that each unit of the folded text came from
  const ends: number[] = [];
  let offset = 0;
  for (const character of text) {
    for (let left = foldCharacter(character).length; left > 0; left -= 1) {
      starts.push(offset);
      ends.push(offset + character.length);
    }
    offset += character.length;
  }
  const folded = casefold(text);
  const wanted = casefold(search);
  const found: [number, number][] = [];
  let at = folded.indexOf(wanted);
  while (at >= 0 && found.length < MAX_MARKS) {
    found.push([starts[at], ends[at + wanted.length - 1]]);
    at = folded.indexOf(wanted, at + wanted.length);
  }
  return found;
}

/** Mark the matches in an element, also those that span its children. Gives the marks. */
export function markMatches(element: Element, search: string): HTMLElement[] {
  const found = matches(element.textContent ?? "", search);
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const nodes: Text[] = [];
  while (found.length > 0 && walker.nextNode()) nodes.push(walker.currentNode as Text);

  const marks = [];
  let offset = 0;
  for (const node of nodes) {
    const { data } = node;
    const pieces = [];
    let done = 0;
    for (const [start, end] of found) {
      const from = Math.max(done, start - offset);
      const to = Math.min(data.length, end - offset);
      if (from >= to) continue;
      const mark = html("mark", {}, data.slice(from, to));
      marks.push(mark);
      pieces.push(data.slice(done, from), mark);
      done = to;
    }
    if (pieces.length > 0) node.replaceWith(...pieces, data.slice(done));
    offset += data.length;
  }
  return marks;
}
