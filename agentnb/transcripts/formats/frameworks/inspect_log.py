"""Inspect AI's logs. Each epoch of each sample is a transcript, with its scores as columns."""

import math
import sys
from collections.abc import Iterator
from typing import Any

from agentnb.transcripts.errors import Cursor
from agentnb.transcripts.formats.frameworks.inspect_events import Data, Events
from agentnb.transcripts.formats.frameworks.inspect_messages import read_messages
from agentnb.transcripts.formats.rounds import with_results_in_place
from agentnb.transcripts.transcript import Format, Transcript

# The fields of a sample that hold its messages, or hold them again.
_HISTORY = ("messages", "events", "events_data", "transcript", "attachments", "timelines")
# Each sample's record has the log's header, without what lists every sample or may hold a key.
_LISTS_OF_SAMPLES = ("sample_ids", "reductions", "sample_reductions")
_MAY_HOLD_KEYS = ("model_args", "extra_headers", "api_key")

# The numbers that Inspect's metrics give to a score's text: its grades, and words in any case.
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


def recognises(document: Any) -> bool:
    """Whether this is a log, a sample, or messages with a field that only Inspect's have."""
    if isinstance(document, list):
        return any(map(_is_inspects_message, document)) and not any(map(_has_openai_call, document))
    if _is_log(document):
        return True
    messages = document.get("messages")
    if not isinstance(messages, list):
        return False
    return document.keys() >= {"id", "epoch", "input", "target"} or recognises(messages)


def read(document: Any, cursor: Cursor) -> Iterator[Transcript]:
    """Yield a transcript for each sample of a log, or the one of a sample or a list of messages."""
    if isinstance(document, list):
        yield _transcript({"messages": document}, None, cursor)
    elif not _is_log(document):
        yield _transcript(document, None, cursor)
    elif not document.get("samples"):
        raise ValueError(
            "it is a log with no samples. Inspect leaves them out with log_samples=False or "
            "header_only=True, and until the first has finished."
        )
    else:
        header = {name: value for name, value in document.items() if name != "samples"}
        header = _without(header, (*_LISTS_OF_SAMPLES, *_MAY_HOLD_KEYS))
        for sample in cursor.each(document["samples"], "sample"):
            yield _transcript(sample, header, cursor)


def from_objects(value: Any) -> Any:
    """Return an `EvalLog`, an `EvalSample` or a list of `ChatMessage` as JSON data."""
    logs = sys.modules.get("inspect_ai.log")
    models = sys.modules.get("inspect_ai.model")
    if logs is None or models is None:
        return None
    if isinstance(value, logs.EvalLog):
        header = value.model_dump(mode="json", exclude={"samples", "reductions"})
        return header | {"samples": [from_objects(sample) for sample in value.samples or ()]}
    if isinstance(value, logs.EvalSample):
        return value.model_dump(mode="json", exclude_none=True)
    if isinstance(value, dict):
        messages = from_objects(value.get("messages"))
        return None if messages is None else value | {"messages": messages}
    if not isinstance(value, list | tuple) or not value:
        return None
    if all(isinstance(item, logs.EvalLog) for item in value):  # as `eval` returns them
        if len(value) > 1:
            raise ValueError(
                f"it holds {len(value)} logs. Pass each to import_file by its location."
            )
        return from_objects(value[0])
    if all(isinstance(item, models.ChatMessageBase) for item in value):
        # Every one gets a "source", even if it is None, by which the list is recognised.
        return [message.model_dump(mode="json") for message in value]
    return None


def _is_log(document: Data) -> bool:
    spec = document.get("eval")
    return isinstance(spec, dict) and "task" in spec and "model" in spec


def _is_inspects_message(message: object) -> bool:
    if not isinstance(message, dict) or "role" not in message:
        return False
    if "source" in message:
        is_whole_dump = message.keys() >= {"id", "metadata"} and message["source"] is None
        if is_whole_dump or message["source"] in ("input", "generate"):
            return True
    match message.get("tool_calls"):
        case [{"function": str(), "arguments": dict(), "id": str(), "type": _}, *_]:
            return True
    return False


def _has_openai_call(message: object) -> bool:
    match message:
        case {"tool_calls": [{"function": dict()}, *_]}:
            return True
    return False


def _transcript(sample: Data, header: Data | None, cursor: Cursor) -> Transcript:
    events = Events(sample)
    record = _record(sample, events)
    columns = {name: value for name, value in record.items() if name != "input"}
    columns |= _nested_columns(sample, header)
    if header is not None:
        record["log"] = header
        columns |= {"task": header["eval"]["task"], "model": header["eval"]["model"]}
    other_calls = _other_calls(sample, events)
    if events.tool_events or header is not None:
        record["other_calls"] = other_calls
        columns["other_calls"] = len(other_calls)
    messages = read_messages(cursor.each(sample["messages"], "message"), events)
    return Transcript(with_results_in_place(messages), record, columns)


def _record(sample: Data, events: Events) -> dict[str, Any]:
    record = {name: value for name, value in sample.items() if name not in _HISTORY}
    if isinstance(record.get("input"), list):
        del record["input"]
    if "output" in record:
        record["output"] = events.resolved(_without(record["output"], ("message",)))
    if "error_retries" in record:
        record["error_retries"] = _without(record["error_retries"], ("events",))
    return record


def _other_calls(sample: Data, events: Events) -> list[Data]:
    """Return the calls that ran and are not among the messages, such as those of sub-agents."""
    if not events.tool_events:
        return []
    ids = {call["id"] for item in sample["messages"] for call in item.get("tool_calls") or ()}
    fields = ("id", "function", "arguments", "result", "error")
    return [
        {field: events.resolved(event.get(field)) for field in fields}
        for event in events.tool_events
        if event["id"] not in ids
    ]


def _nested_columns(sample: Data, header: Data | None) -> dict[str, Any]:
    """Return the columns from a sample's inner fields, named as in Inspect's own data frames."""
    columns: dict[str, Any] = {}
    match sample.get("error"):
        case {"message": message}:
            columns["error"] = message
    match sample.get("limit"):
        case {"type": kind}:
            columns["limit"] = kind
    if isinstance(sample.get("metadata"), dict):
        columns |= {f"metadata_{name}": value for name, value in sample["metadata"].items()}
    for scorer, score in _scores(sample, header).items():
        value = score.get("value")
        if isinstance(value, dict):
            columns |= {f"score_{scorer}_{key}": _as_number(item) for key, item in value.items()}
        else:
            columns[f"score_{scorer}"] = _as_number(value)
    return columns


def _scores(sample: Data, header: Data | None) -> Data:
    """Return a sample's scores by their scorers' names."""
    match sample, header:
        case {"scores": dict(scores)}, _:
            return scores
        case {"score": dict(score)}, {"results": {"scorer": {"name": name}}}:  # the first logs
            return {name: score}
        case {"score": dict(score)}, _:
            return {"value": score}
    return {}


def _as_number(value: Any) -> Any:
    """Return a score as Inspect's metrics count it. A label that has no number stays as it is."""
    if isinstance(value, int | float):
        return None if math.isnan(value) else float(value)  # NaN means that it was not scored
    if not isinstance(value, str):
        return value
    if value in _GRADES:
        return _GRADES[value]
    if value.lower() in _WORDS:
        return _WORDS[value.lower()]
    try:
        return float(value)
    except ValueError:
        return value


def _without(value: Any, keys: tuple[str, ...]) -> Any:
    """Return JSON data with some keys left out, at any depth."""
    if isinstance(value, list):
        return [_without(item, keys) for item in value]
    if isinstance(value, dict):
        return {key: _without(item, keys) for key, item in value.items() if key not in keys}
    return value


INSPECT = Format("inspect", recognises, read, from_objects)
