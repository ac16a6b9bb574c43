// The decision panel: the calls that wait, a decision for each, and what the clicks so far did.

import { button, choice, div, html, novelty, put, pythonLine, span } from "./dom.js";
import { statusTag } from "./marks.js";

const DECISIONS = { approve: "Approve", reject: "Reject", reply: "Reply" };
const ANSWERS = { reply: "Reply", reject: "Reject" };
const TITLES = { environment: "Paused by a failure", interrupted: "Interrupted", error: "The turn failed" };
const PROMPTS = { reject: "Reason, which the model is told (optional)", reply: "The text that the model gets as the result" };
const FIRST_CALLS = 10;

function fieldInput(field, filled, changed) {
  const text = filled.edits[field.name] ?? field.text;
  const isLong = field.text.length > 40 || field.text.includes("\n");
  const options = [...new Set([field.text, ...field.options])].map((option) => html("option", { value: option }, option));
  const input = field.options.length ? html("select", {}, options)
    : isLong ? html("textarea", { rows: Math.min(6, field.text.split("\n").length + Math.ceil(field.text.length / 90)) })
    : html("input", { type: "text" });
  Object.assign(input, { value: text, name: field.name, spellcheck: false, title: field.note ?? "" });
  const label = html("label", { class: `anb-field${isLong ? " anb-whole" : ""}` }, html("code", {}, field.name), input);
  label.classList.toggle("anb-edited", text !== field.text);
  input.oninput = () => {
    if (input.value === field.text) delete filled.edits[field.name];
    else filled.edits[field.name] = input.value;
    label.classList.toggle("anb-edited", field.name in filled.edits);
    changed();
  };
  return label;
}

function callForm(call, filled, changed, locked, isOneOfMany) {
  const fields = html("fieldset", { class: "anb-fields" }, call.fields.map((field) => fieldInput(field, filled, changed)));
  const text = html("input", { type: "text", class: "anb-reason", value: filled.text });
  text.oninput = () => changed((filled.text = text.value));
  const problem = html("div", { class: "anb-error", role: "alert" });
  function show() {
    fields.disabled = locked || filled.decision !== "approve";
    text.hidden = !(filled.decision in PROMPTS);
    text.placeholder = text.ariaLabel = call.asks && filled.decision === "reply" ? "Your answer" : PROMPTS[filled.decision] ?? "";
  }
  const decide = choice({ ...(call.asks ? ANSWERS : DECISIONS), ...(isOneOfMany && { pause: "Later" }) }, filled.decision, (decision) => {
    filled.decision = decision;
    show();
    text.focus();
    changed();
  });
  show();
  const about = html("span", { class: "anb-muted anb-about", title: call.about }, call.about);
  const element = div("anb-call",
    div("anb-bar", html("code", { class: "anb-title" }, call.name), about, !locked && decide),
    call.problem && div("anb-muted anb-prose", `As it stands, the model gets an error: ${call.problem}`),
    fields, call.failure && div("anb-error", call.failure), text, problem);
  function complain(message) {
    put(problem, message);
    for (const input of fields.elements) {
      const named = (message ?? "").split("; ").some((part) => part.split(/[:.]/)[0] === input.name);
      input.setAttribute("aria-invalid", named);
    }
  }
  return { element, complain };
}

function decisionForm(app, pause, filled) {
  const locked = Boolean(pause.readOnly);
  const [list, lines] = [div(""), div("")];
  const label = html("input", { type: "text", class: "anb-label-input", "aria-label": "Label of the fork", oninput: changed });
  const resume = button("", "Resume", () => act("resume"), { title: "Take the pause in this conversation" });
  const fork = button("anb-primary", "Try on a fork", () => act("fork"), { title: "The pause keeps waiting" });
  let [forms, shown, asked, timer, busy, valid] = [[], FIRST_CALLS, 0, null, false, true];

  function enable() {
    fork.disabled = busy || !valid;
    resume.disabled = fork.disabled || pause.taken;
  }

  async function check() {
    const mine = ++asked;
    const checked = await app.ask("check", pause.id, filled, label.value);
    if (mine !== asked) return;
    forms.forEach((form, i) => form.complain(checked.problems[i]));
    valid = !checked.problems.some(Boolean);
    label.placeholder = checked.label;
    put(lines, valid && [pythonLine(checked.fork), !pause.taken && pythonLine(checked.resume)]);
    enable();
  }

  function changed() {
    clearTimeout(timer);
    timer = setTimeout(() => check().catch(app.fail), 120);
  }

  async function act(how) {
    enable((busy = true));
    try {
      const running = await app.ask("decide", pause.id, filled, label.value, how);
      label.value = "";
      if (how === "resume") app.select(running);
    } catch (error) {
      app.fail(error);
    }
    enable((busy = false));
    changed();
  }

  function drawCalls() {
    forms = pause.calls.slice(0, shown).map((call, i) => callForm(call, filled[i], changed, locked, pause.calls.length > 1));
    const rest = pause.calls.length - forms.length;
    put(list, forms.map((form) => form.element),
      rest > 0 && button("anb-link", `Show more calls (${rest.toLocaleString("en")} hidden)`, () => drawCalls((shown *= 5))));
  }

  const all = ["approve", "reject"].map((decision) => button("anb-link", `${DECISIONS[decision]} all`, () => {
    for (const each of filled) each.decision = decision;
    drawCalls();
    changed();
  }));
  drawCalls();
  enable();
  if (!locked) check().catch(app.fail);
  app.recheck = locked ? null : changed; // a label that was free may have been taken since
  const title = pause.taken ? "Decided here" : "Waiting for a decision";
  return [
    div("anb-bar", span("anb-title", title), span("anb-muted anb-prose", pause.reason), !locked && pause.calls.length > 1 && !pause.calls.some((call) => call.asks) && span("anb-push", all)),
    list,
    locked ? !app.readOnly && div("anb-muted anb-why", pause.readOnly) : [
      div("anb-bar anb-buttons", fork, span("anb-muted", "as"), label, span("anb-push anb-muted", pause.taken && "This conversation has moved on."), resume),
      lines,
    ],
  ];
}

/** After a failure or a crash there is nothing to edit: the choice is to run it again, or not. */
function failureForm(app, pause) {
  const calls = pause.calls.slice(0, FIRST_CALLS).map((call) => callForm(call, blankAnswer({}), null, true).element);
  const ways = pause.readOnly ? [] : pause.kind === "error" ? ["retry"] : ["retry", "proceed"];
  const rows = ways.map((way) => {
    const line = div("anb-way-line");
    const name = way === "retry" ? "Retry" : "Proceed";
    const act = (how) => ({ target }) => {
      target.disabled = true;
      app.ask("decide", pause.id, way, "", how).then((id) => how === "resume" && app.select(id), app.fail).finally(() => (target.disabled = false));
    };
    app.ask("check", pause.id, way, "").then((checked) => put(line, pythonLine(checked[pause.taken ? "fork" : "resume"])), app.fail);
    return div("anb-bar anb-way", button(way === "retry" ? "anb-primary" : "", name, act("resume"), { disabled: pause.taken }),
      button("", `${name} on a fork`, act("fork")), line);
  });
  const rest = pause.calls.length - calls.length;
  const reason = !calls.length && span("anb-muted anb-prose", pause.reason);
  return [div("anb-bar", span("anb-title", TITLES[pause.kind]), reason), calls, rest > 0 && div("anb-muted", `and ${rest} more`), rows];
}

function stopButton(app, id, className) {
  return button(className, "Stop", () => app.ask("stop", id).then(() => setTimeout(app.refresh, 400, true), app.fail));
}

function blankAnswer(call) {
  return { decision: call.asks ? "reply" : "approve", text: "", edits: Object.create(null) };
}

function deedRow(app, deed) {
  const open = deed.status === "running" ? stopButton(app, deed.id, "anb-link") : button("anb-link", "Show", () => app.select(deed.id));
  return div("anb-deed", statusTag(deed.status), div("", html("code", {}, deed.line), deed.error && div("anb-error", deed.error)), open);
}

export function panelPart(app) {
  const [form, log] = [div("anb-form"), div("anb-deeds")];
  const element = div("anb-section anb-panel", form, log);
  const drafts = new Map(); // what has been typed, by pause
  const [isNewPause, areNewDeeds] = [novelty(), novelty()];

  function draw(pause) {
    if (pause.kind === "running") {
      return div("anb-bar anb-way", span("anb-title", "Running"), stopButton(app, pause.id, ""), div("anb-way-line", pythonLine(pause.line)));
    }
    if (pause.kind !== "approval") return failureForm(app, pause);
    if (!drafts.has(pause.id)) drafts.set(pause.id, pause.calls.map(blankAnswer));
    return decisionForm(app, pause, drafts.get(pause.id));
  }

  return {
    element,
    fetch: () => Promise.all([app.point ? app.ask("pause", app.point) : null, app.ask("deeds")]),
    show([pause, deeds]) {
      const alone = app.parts.length === 1;
      element.hidden = !alone && !pause && !deeds.length;
      if (areNewDeeds(deeds)) {
        put(log, deeds.length > 0 && [span("anb-caps", "Your clicks, as Python"), deeds.map((deed) => deedRow(app, deed))]);
      }
      if (!isNewPause(pause)) return pause && app.recheck?.();
      app.recheck = null;
      put(form, pause ? draw(pause) : alone && span("anb-muted", "Nothing waits here."));
    },
  };
}
