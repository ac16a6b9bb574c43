import { choice } from "../shared/controls.ts";
import { div, setContent, span } from "../shared/dom.ts";
import type { TabPart } from "./part.ts";
import type { PartName } from "./payloads.ts";

/** Shows one of several parts at a time. With only one part, it shows a title and no tabs. */
export class Tabs {
  private readonly heading = span("anb-title");
  private readonly tools = span("anb-bar anb-push");
  private readonly body = div("");
  readonly element = div("anb-section", div("anb-bar", this.heading, this.tools), this.body);
  openPart: TabPart<unknown> | undefined;
  openName: PartName | undefined;

  constructor(
    private readonly parts: Map<PartName, TabPart<unknown>>,
    private readonly onClick: (name: PartName) => void,
  ) {}

  /** Open a part, or the first one if there is none of that name. */
  open(name: PartName): void {
    const part = this.parts.get(name) ?? [...this.parts.values()][0];
    const options = [...this.parts].map(([value, { title }]) => ({ value, label: title }));
    setContent(this.heading, options.length > 1 ? choice(options, name, this.onClick) : part.title);
    setContent(this.tools, part.tools);
    setContent(this.body, part.element);
    this.openPart = part;
    this.openName = name;
  }
}
