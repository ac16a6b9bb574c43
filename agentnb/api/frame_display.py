"""Keeps a notebook from typesetting the text in the kit's DataFrames, as it would "$4 of $8".

pandas has only an option for all DataFrames, which would change the user's own. So the kit's carry
a mark in `attrs`, which pandas passes on to the frames that are made from them.
"""

from functools import cache
from typing import TYPE_CHECKING, Any

from agentnb.api.progress import in_kernel

if TYPE_CHECKING:
    from pandas import DataFrame

_MARK = "agentnb.plain_text"


def without_maths(frame: "DataFrame") -> "DataFrame":
    """Mark a new frame so that a notebook shows its dollar signs as they are, and return it."""
    frame.attrs[_MARK] = True
    if in_kernel():
        _hook_into_ipython()
    return frame


@cache  # so that the hook is registered only once
def _hook_into_ipython() -> None:
    from IPython.core.getipython import get_ipython  # these two are slow to import
    from pandas import DataFrame

    shell: Any = get_ipython()
    formatter = shell.display_formatter.formatters["text/html"]
    usual_html = formatter.for_type(DataFrame) or (lambda frame: frame._repr_html_())

    def frame_html(frame: DataFrame) -> str | None:
        html: str | None = usual_html(frame)
        if html is None or _MARK not in frame.attrs:
            return html
        return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'

    formatter.for_type(DataFrame, frame_html)
