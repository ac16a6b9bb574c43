"""A study's findings as plain HTML, for where no widget runs."""

from agentnb.analysis.labels import shortened
from agentnb.widgets.shared.markup import code, prose, section, table
from agentnb.widgets.study.findings import Findings, Table


def study_html(findings: Findings) -> str:
    title = f"<b>Study</b> {code(findings.name)}"
    if findings.progress:
        title += f": {findings.progress}"
    notes = filter(None, [findings.requests, *findings.notes])
    body = [f"<p>{prose(note)}</p>" for note in notes]
    body += map(_titled_table, findings.tables)
    if findings.plot:
        body.append(_image(findings.plot, "The table above, as a plot"))
    for metric in findings.metrics:  # with no picker, the others' tables follow
        if metric != findings.metric:
            body += map(_titled_table, findings.for_metric(metric).tables)
    if findings.tradeoff:
        body.append(_image(findings.tradeoff.plot, "Each arm's means of two metrics"))
    return section(title, "".join(body))


def _image(address: str, description: str) -> str:
    return f'<img src="{address}" alt="{description}" width="672" style="min-width:600px">'


def _titled_table(results: Table) -> str:
    arms = shortened((row[0] for row in results.rows), 80)
    rows = [[prose(cell) for cell in (arms[arm], *figures)] for arm, *figures in results.rows]
    return f"<p><b>{prose(results.title)}</b></p>{table(rows, results.columns)}"
