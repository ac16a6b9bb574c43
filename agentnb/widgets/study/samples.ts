// A study's samples, a page at a time: a block for each task, with a column for each repeat.

import { button } from "../shared/controls.ts";
import { classes, consume, div, html, setContent, span } from "../shared/dom.ts";
import {
  describeOutcome,
  outcomeCell,
  outcomeLegend,
  type ScoreRange,
  scoreRange,
} from "./outcomes.ts";
import { type Paging, pageAround, pager } from "./pager.ts";
import type { Overview } from "./payloads.ts";

const REPEATS_PER_PAGE = 20;
const LINES_PER_PAGE = 30;
const HEADING_LINES = 2; // of a block, above its line for each arm

/** One column of the grid. */
export interface RepeatPosition {
  task: number;
  repeat: number;
}

export interface GridOptions {
  onOpen(position: RepeatPosition): void;
  isUnderlined?(position: RepeatPosition): boolean;
  /** Shown under the legend. */
  note?: string;
}

/** Tasks that were given in a list are named by number, which alone would read as a score. */
export function taskTitle(name: string): string {
  return /^\d+$/.test(name) ? `task ${name}` : name;
}

function tasksPerPage(armCount: number, repeatCount: number): number {
  const blocksDown = Math.max(1, Math.floor(LINES_PER_PAGE / (armCount + HEADING_LINES)));
  if (repeatCount <= 5) return 3 * blocksDown; // narrow blocks stand side by side
  if (repeatCount <= 8) return 2 * blocksDown;
  return blocksDown;
}

function isSame(a: RepeatPosition, b: RepeatPosition | null): boolean {
  return a.task === b?.task && a.repeat === b.repeat;
}

function clamp(index: number, { total }: Paging): number {
  return Math.max(0, Math.min(index, total - 1));
}

export class SampleGrid {
  readonly element: HTMLElement;
  private readonly pagers = span("anb-bar anb-push");
  private readonly blocks = div("anb-blocks");
  private readonly legend = div("");
  private range: ScoreRange = scoreRange([]);
  private readonly taskPaging: Paging;
  private readonly repeatPaging: Paging;
  /** Where the keyboard is. The page that is shown is the one that holds it. */
  private cursor: RepeatPosition = { task: 0, repeat: 0 };
  private opened: RepeatPosition | null = null;

  constructor(
    private study: Overview,
    private readonly options: GridOptions,
  ) {
    const repeatCount = study.grid[0].length;
    this.taskPaging = {
      noun: "tasks",
      total: study.tasks.length,
      pageSize: tasksPerPage(study.arms.length, repeatCount),
      firstNumber: 1,
    };
    this.repeatPaging = {
      noun: "repeats",
      total: repeatCount,
      pageSize: REPEATS_PER_PAGE,
      firstNumber: 0,
    };
    const hint = span("anb-muted", "Click a repeat to open its branches.");
    this.element = div(
      "anb-section",
      div("anb-bar", span("anb-title", "Samples"), hint, this.pagers),
      this.blocks,
      this.legend,
      options.note && div("anb-muted anb-key", options.note),
    );
    this.blocks.addEventListener("keydown", (event) => this.onKeyDown(event));
    this.show(study);
  }

  /** Draw these scores, which may be another metric's. The page and the open repeat stay. */
  show(study: Overview): void {
    const repeats = study.grid.flat();
    this.study = study;
    this.range = scoreRange(repeats);
    setContent(this.legend, outcomeLegend(repeats, this.range));
    this.draw();
  }

  open(position: RepeatPosition): void {
    this.opened = position;
    this.options.onOpen(position);
    this.moveCursor(position);
  }

  private draw(): void {
    const { task, repeat } = this.cursor;
    const blocks = pageAround(task, this.taskPaging).map((each) => this.drawBlock(each));
    setContent(this.blocks, blocks);
    setContent(
      this.pagers,
      pager(task, this.taskPaging, (next) => this.turnPage({ task: next, repeat })),
      pager(repeat, this.repeatPaging, (next) => this.turnPage({ task, repeat: next })),
    );
  }

  private drawBlock(task: number): HTMLElement {
    const { tasks, arms, shortTasks, shortArms } = this.study;
    const armNames = arms.map((arm, index) => html("span", { title: arm }, shortArms[index]));
    const repeats = pageAround(this.cursor.repeat, this.repeatPaging);
    const columns = repeats.map((repeat) => this.drawColumn({ task, repeat }));
    return div(
      "anb-block",
      html("div", { class: "anb-title", title: tasks[task] }, taskTitle(shortTasks[task])),
      div("anb-columns", div("anb-arms", span("anb-number", "repeat"), armNames), columns),
    );
  }

  private drawColumn(position: RepeatPosition): HTMLElement {
    const { tasks, arms, grid } = this.study;
    const repeat = grid[position.task][position.repeat];
    const outcomes = repeat?.arms ?? arms.map(() => null);
    const inWords = arms.map((arm, index) => `${arm} ${describeOutcome(outcomes[index])}`);
    const name = `${taskTitle(tasks[position.task])}, repeat ${position.repeat}`;
    const description = `${name}: ${inWords.join(", ")}`;

    const numberTag = this.options.isUnderlined?.(position) ? "u" : "span";
    const content = [
      html(numberTag, { class: "anb-number" }, position.repeat),
      outcomes.map((outcome) => outcomeCell(outcome, this.range)),
    ];
    const onClick = () => (repeat ? this.open(position) : this.moveCursor(position));
    return button(
      classes("anb-sample", repeat?.shared === true && "anb-shared"),
      content,
      onClick,
      {
        title: description,
        "aria-label": description,
        "aria-disabled": String(!repeat),
        "aria-pressed": String(isSame(position, this.opened)),
        tabindex: isSame(position, this.cursor) ? 0 : -1,
      },
    );
  }

  /** Redrawing replaces the pager's buttons, so the focus is handed to the new ones. */
  private turnPage(position: RepeatPosition): void {
    const focusedLabel = this.pagers.querySelector(":focus")?.ariaLabel;
    this.cursor = position;
    this.draw();
    if (!focusedLabel) return;
    const enabled = [...this.pagers.querySelectorAll<HTMLElement>(":enabled")];
    const successor = enabled.find((each) => each.ariaLabel === focusedLabel) ?? enabled[0];
    successor.focus();
  }

  private moveCursor({ task, repeat }: RepeatPosition): void {
    this.cursor = { task: clamp(task, this.taskPaging), repeat: clamp(repeat, this.repeatPaging) };
    this.draw();
    this.blocks.querySelector<HTMLElement>('[tabindex="0"]')?.focus();
  }

  private onKeyDown(event: KeyboardEvent): void {
    const { task, repeat } = this.cursor;
    const targets: Partial<Record<string, RepeatPosition>> = {
      ArrowUp: { task: task - 1, repeat },
      ArrowDown: { task: task + 1, repeat },
      ArrowLeft: { task, repeat: repeat - 1 },
      ArrowRight: { task, repeat: repeat + 1 },
      PageUp: { task: task - this.taskPaging.pageSize, repeat },
      PageDown: { task: task + this.taskPaging.pageSize, repeat },
      Home: { task, repeat: 0 },
      End: { task, repeat: this.repeatPaging.total - 1 },
    };
    const target = targets[event.key];
    if (!target) return;
    consume(event);
    this.moveCursor(target);
  }
}
