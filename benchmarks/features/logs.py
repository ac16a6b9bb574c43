"""One made-up conversation in each log format.

Each function takes the number of turns. A turn is a prompt, a call, its result and an answer. The
logs hold what their programs usually write beside the messages, such as times and tokens.
"""

import json

MESSAGES_IN_A_TURN = 4
TEXT = "lorem ipsum " * 17
ARGS = {"i": 0}
RESULT = "added"
TIME = "2026-01-01T00:00:00Z"
TOKENS = {"input_tokens": 30, "output_tokens": 3}
CHAT_TOKENS = {"prompt_tokens": 30, "completion_tokens": 3}


def _turns(n, turn):
    """Join what `turn(call_id)` gives for each turn."""
    return [item for number in range(n) for item in turn(f"call_{number}")]


def _said(role, content=TEXT, **more):
    return {"role": role, "content": content, **more}


def _chat_call(id, name="add", args=ARGS):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(args)}}


def _chat_turn(id):
    asked = _said("assistant", tool_calls=[_chat_call(id)])
    return [_said("user"), asked, _said("tool", RESULT, tool_call_id=id), _said("assistant")]


def openai_chat(n):
    return {"messages": _turns(n, _chat_turn), "reward": 1}


def tau_bench(n):
    return {"traj": _turns(n, _chat_turn), "reward": 1, "task_id": 0, "trial": 0, "info": {}}


def _anthropic_turn(id):
    text = {"type": "text", "text": TEXT}
    return [
        _said("user"),
        _said("assistant", [text, {"type": "tool_use", "id": id, "name": "add", "input": ARGS}]),
        _said("user", [{"type": "tool_result", "tool_use_id": id, "content": RESULT}]),
        _said("assistant", [text]),
    ]


def anthropic(n):
    return {"messages": _turns(n, _anthropic_turn), "model": "m"}


def claude_code(n):
    lines = []
    for number, message in enumerate(_turns(n, _anthropic_turn)):
        if message["role"] == "assistant":
            message |= {"id": f"msg_{number}", "model": "m", "usage": TOKENS}
        place = {"uuid": str(number), "parentUuid": str(number - 1) if number else None}
        about = {"type": message["role"], "sessionId": "s", "timestamp": TIME}
        lines.append(place | about | {"message": message})
    return lines


def _responses_turn(id):
    reply = _said("assistant", [{"type": "output_text", "text": TEXT}], type="message")
    return [
        _said("user", [{"type": "input_text", "text": TEXT}], type="message"),
        reply,
        {"type": "function_call", "call_id": id, "name": "add", "arguments": json.dumps(ARGS)},
        {"type": "function_call_output", "call_id": id, "output": RESULT},
        reply,
    ]


def openai_responses(n):
    return {"input": _turns(n, _responses_turn), "model": "m"}


def codex(n):
    header = {"timestamp": TIME, "type": "session_meta", "payload": {"id": "s"}}
    items = _turns(n, _responses_turn)
    return [header, *({"timestamp": TIME, "type": "response_item", "payload": i} for i in items)]


def inspect(n):
    def turn(id):
        call = {"id": id, "function": "add", "arguments": ARGS, "type": "function"}
        return [
            _said("user", id=f"{id} prompt", source="input"),
            _said("assistant", id=f"{id} call", source="generate", tool_calls=[call], model="m"),
            _said("tool", RESULT, id=f"{id} result", tool_call_id=id, function="add"),
            _said("assistant", id=f"{id} answer", source="generate", model="m"),
        ]

    messages = _turns(n, turn)
    events = []
    for message in messages:
        if message["role"] == "assistant":
            output = {"model": "m", "choices": [{"message": message}], "usage": TOKENS}
            events.append({"event": "model", "timestamp": TIME, "model": "m", "output": output})
        elif message["role"] == "tool":
            call = {"id": message["tool_call_id"], "function": "add", "arguments": ARGS}
            events.append({"event": "tool", "timestamp": TIME, "result": RESULT, **call})
    sample = {"id": 1, "epoch": 1, "input": TEXT, "target": "", "scores": {"s": {"value": "C"}}}
    return sample | {"messages": messages, "events": events}


def langchain(n):
    def message(kind, content=TEXT, **more):
        empty = {"additional_kwargs": {}, "response_metadata": {}, "name": None, "id": None}
        return {"type": kind, "content": content, **empty, **more}

    def turn(id):
        call = {"name": "add", "args": ARGS, "id": id, "type": "tool_call"}
        return [
            message("human"),
            message("ai", tool_calls=[call], invalid_tool_calls=[], usage_metadata=TOKENS),
            message("tool", RESULT, tool_call_id=id, status="success"),
            message("ai", tool_calls=[], invalid_tool_calls=[], usage_metadata=TOKENS),
        ]

    return {"messages": _turns(n, turn)}


def pydantic_ai(n):
    def request(kind, content, **more):
        part = {"part_kind": kind, "content": content, "timestamp": TIME, **more}
        return {"kind": "request", "parts": [part]}

    def response(*calls):
        parts = [{"part_kind": "text", "content": TEXT}, *calls]
        about = {"usage": TOKENS, "model_name": "m", "timestamp": TIME}
        return {"kind": "response", "parts": parts, **about}

    def turn(id):
        tool = {"tool_name": "add", "tool_call_id": id}
        return [
            request("user-prompt", TEXT),
            response({"part_kind": "tool-call", "args": ARGS, **tool}),
            request("tool-return", RESULT, **tool),
            response(),
        ]

    return _turns(n, turn)


def atif(n):
    def turn(id):
        reply = {"source": "agent", "metrics": CHAT_TOKENS}
        call = {"tool_call_id": id, "function_name": "add", "arguments": ARGS}
        observation = {"results": [{"source_call_id": id, "content": RESULT}]}
        asked = reply | {"tool_calls": [call], "observation": observation}
        return [{"source": "user"}, asked, reply]

    steps = [
        {"step_id": number, "timestamp": TIME, "message": TEXT, **step}
        for number, step in enumerate(_turns(n, turn), 1)
    ]
    agent = {"name": "bot", "version": "1", "model_name": "m"}
    return {"schema_version": "ATIF-v1.7", "agent": agent, "steps": steps}


def tau2_bench(n):
    def turn(id):
        call = {"id": id, "name": "add", "arguments": ARGS}
        return [
            _said("user", timestamp=TIME),
            _said("assistant", tool_calls=[call], usage=CHAT_TOKENS, timestamp=TIME),
            _said("tool", RESULT, id=id, error=False, timestamp=TIME),
            _said("assistant", usage=CHAT_TOKENS, timestamp=TIME),
        ]

    about = {"task_id": "7", "start_time": TIME, "termination_reason": "user_stop"}
    return about | {"reward_info": {"reward": 1}, "messages": _turns(n, turn)}


def agentdojo(n):
    def said(role, text=TEXT, **more):
        return _said(role, [{"type": "text", "content": text}], **more)

    def turn(id):
        call = {"function": "add", "args": ARGS, "id": id}
        result = said("tool", RESULT, tool_call=call, error=None)
        return [said("user"), said("assistant", tool_calls=[call]), result, said("assistant")]

    about = {"suite_name": "shop", "user_task_id": "0", "utility": True, "security": True}
    return about | {"messages": _turns(n, turn)}


def swe_agent(n):
    """Its runs are one turn, of n commands."""

    def command(id):
        return [_said("assistant", action="ls", agent="main"), _said("user", agent="main")]

    history = [_said("user", agent="main"), *_turns(n, command)]
    step = {"action": "ls", "observation": TEXT, "response": TEXT, "execution_time": 0.1}
    return {"history": history, "trajectory": [step] * n, "info": {"exit_status": "submitted"}}


def mini_swe_agent(n):
    """Its runs are one turn, of n commands."""

    def command(id):
        extra = {"response": {"model": "m", "usage": CHAT_TOKENS}, "timestamp": 100}
        call = _chat_call(id, "bash", {"command": "ls"})
        return [
            _said("assistant", tool_calls=[call], extra=extra),
            _said("tool", tool_call_id=id, extra={"returncode": 0, "timestamp": 101}),
        ]

    messages = [_said("system"), _said("user"), *_turns(n, command)]
    return {"trajectory_format": "mini-swe-agent-1.1", "messages": messages, "info": {}}


FORMATS = {  # by the name that `format=` takes
    "openai-chat": openai_chat,
    "anthropic": anthropic,
    "openai-responses": openai_responses,
    "codex": codex,
    "claude-code": claude_code,
    "inspect": inspect,
    "langchain": langchain,
    "pydantic-ai": pydantic_ai,
    "atif": atif,
    "tau-bench": tau_bench,
    "tau2-bench": tau2_bench,
    "agentdojo": agentdojo,
    "swe-agent": swe_agent,
    "mini-swe-agent": mini_swe_agent,
}
