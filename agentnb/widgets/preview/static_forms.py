"""A preview as text and as plain HTML."""

from textwrap import indent

from agentnb.api.preview import Preview
from agentnb.widgets.diff.static_forms import diff_html, diff_lines
from agentnb.widgets.plain.html import coloured
from agentnb.widgets.preview.summary import CallSummary, summary_of
from agentnb.widgets.shared.markup import code, prose, section, table

_NOTHING_KEPT = "nothing was stored or decided"


def preview_text(preview: Preview) -> str:
    summary = summary_of(preview)
    lines = []
    for call in summary.calls:
        lines.append(f"{call.outcome:<9} {call.call}")
        if call.output:
            lines.append(indent(call.output, " " * 10))
    if summary.error:
        lines.append(f"The turn would fail. {summary.error}")
    lines += [*summary.changes, *diff_lines(summary.folders), *summary.remarks]
    return f"Preview: {_NOTHING_KEPT}\n" + indent("\n".join(lines), "  ")


def preview_html(preview: Preview) -> str:
    summary = summary_of(preview)
    rows = list(map(_call_row, summary.calls))
    if summary.error:
        rows.append([coloured("error"), prose(f"The turn would fail. {summary.error}")])
    rows += [[coloured("state"), code(change)] for change in summary.changes]
    remarks = "".join(f"<p>{prose(remark)}</p>" for remark in summary.remarks)
    body = table(rows) + diff_html(summary.folders) + remarks
    return section(f"<b>Preview</b>: {_NOTHING_KEPT}", body)


def _call_row(call: CallSummary) -> list[str]:
    return [coloured(call.outcome), f"<b>{code(call.call)}</b><br>{code(call.output)}"]
