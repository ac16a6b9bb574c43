// The buttons and other small pieces that every view uses.

import { type Attributes, type Content, code, div, html } from "./dom.ts";

/** A button. It acts once on a double click, so that nothing is forked or resumed twice. */
export function button(
  className: string,
  label: Content,
  onClick: (clicked: HTMLButtonElement) => void,
  attributes: Attributes = {},
): HTMLButtonElement {
  const element = html("button", { type: "button", class: className, ...attributes }, label);
  element.addEventListener("click", (event) => {
    event.stopPropagation();
    const isRepeatClick = event.detail > 1;
    if (!isRepeatClick) onClick(element);
  });
  return element;
}

/** A button that looks like a link. */
export function linkButton(label: string, onClick: () => void): HTMLButtonElement {
  return button("anb-link", label, onClick);
}

export interface Option<Value extends string> {
  value: Value;
  label: string;
  disabled?: boolean;
}

/** A row of buttons of which one is pressed. */
export function choice<Value extends string>(
  options: Option<Value>[],
  current: Value,
  onChoose: (value: Value) => void,
): HTMLElement {
  const buttons = options.map(({ value, label, disabled }) => {
    const attributes = { "aria-pressed": String(value === current), "data-value": value, disabled };
    return button("", label, (clicked) => choose(value, clicked), attributes);
  });

  function choose(value: Value, clicked: HTMLButtonElement): void {
    for (const each of buttons) each.setAttribute("aria-pressed", String(each === clicked));
    onChoose(value);
  }

  return html("span", { class: "anb-choice", role: "group" }, buttons);
}

const FIRST_COUNT = 10;

/** A box for how many times to do something. `value` gives 0 if it holds no number. */
export function countBox(onChange: () => void): { element: HTMLElement; value(): number } {
  const attributes = { type: "number", min: 1, value: FIRST_COUNT, "aria-label": "How many times" };
  const input = html("input", attributes);
  input.addEventListener("input", onChange);
  const element = html("label", { class: "anb-count anb-muted" }, input, " times");
  return { element, value: () => input.valueAsNumber || 0 };
}

/** A line of Python, with a button that copies it. */
export function pythonLine(line: string): HTMLElement {
  const copy = linkButton("Copy", () => navigator.clipboard?.writeText(line));
  return div("anb-python", code(line), copy);
}

const NO_SHORTCUTS = "data-lm-suppress-shortcuts";

/** The outermost element of a view. Jupyter ignores keys in it, and MathJax its dollar signs. */
export function viewRoot(...content: Content[]): HTMLElement {
  const className = "anb tex2jax_ignore mathjax_ignore";
  const root = html("div", { class: className, [NO_SHORTCUTS]: "true" }, content);
  // Notebook 7 sees a key before the view does, and its shortcuts match the focused element itself.
  root.addEventListener("focusin", (event) => {
    if (event.target instanceof Element) event.target.setAttribute(NO_SHORTCUTS, "true");
  });
  // In JupyterLab, a key that reaches the notebook makes it take the focus back.
  root.addEventListener("keydown", (event) => {
    const isInOtherView = root.parentElement?.closest(".anb");
    if (!isInOtherView) event.stopPropagation();
  });
  return root;
}
