"""The tool loop: ask the model, run the tools that it calls, and go on until one concludes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from makegood.domain.base import changed
from makegood.domain.transcripts import Transcript
from makegood.loop.replies import Block, Reply
from makegood.loop.stop import Standing, StopPolicy

T = TypeVar("T")


@dataclass(frozen=True)
class Conclusion(Generic[T]):
    value: T


class ToolError(Exception):
    """Goes back to the model as the tool's result, or from `conclude` as the next message."""


class Handover(Exception):
    """A tool asks for a person."""


def run_tools(
    conversation: Transcript,
    *,
    ask: Callable[[Transcript], Reply],
    use_tool: Callable[[str, Any], str | Conclusion[T]],
    conclude: Callable[[str], T],
    policy: StopPolicy,
    save: Callable[[Transcript], None],
) -> T:
    """Run until a tool concludes, or the model ends its turn with a text for `conclude`. Raises `Stopped`.

    A reply is saved before its tools run, so a resumed conversation repeats tools but never a model call.
    """
    while True:
        last = conversation.messages[-1]
        if last["role"] == "assistant":
            calls = [block for block in last["content"] if block.get("type") == "tool_use"]
            if calls:
                results, conclusion, handover = _use_all(calls, use_tool)
                if conclusion and handover is None:
                    return conclusion.value
                conversation = changed(conversation.adding("user", results), handover=handover)
            else:
                try:
                    return conclude(Reply("end_turn", tuple(last["content"])).text)
                except ToolError as error:
                    conversation = conversation.adding("user", str(error))
            save(conversation)

        policy.enforce(Standing(handover=conversation.handover, steps=conversation.turns))
        reply = ask(conversation)
        conversation = changed(conversation, turns=conversation.turns + 1)
        # Any other reply is dropped and the turn is asked again; a cut-off tool call must never run.
        if _is_whole(reply):
            replayed = conversation.replayed_tokens + reply.output_tokens
            conversation = changed(
                conversation.adding("assistant", list(reply.blocks)), replayed_tokens=replayed
            )
        save(conversation)
        policy.enforce(Standing(fault=reply.fault))


def _is_whole(reply: Reply) -> bool:
    calls = [block for block in reply.blocks if block.get("type") == "tool_use"]
    if reply.stop_reason == "tool_use":
        return bool(calls) and all(isinstance(call.get("id"), str) for call in calls)
    return reply.stop_reason == "end_turn" and bool(reply.text) and not calls


def _use_all(
    calls: list[Block], use_tool: Callable[[str, Any], str | Conclusion[T]]
) -> tuple[list[Block], Conclusion[T] | None, str | None]:
    """A result for every call. A turn concludes only if it holds one conclusion and no error."""
    results: list[Block] = []
    conclusions = []
    handover = None
    for call in calls:
        result: Block = {"type": "tool_result", "tool_use_id": call["id"]}
        try:
            answer = use_tool(str(call.get("name")), call.get("input"))
        except Handover as request:
            handover = str(request)
            result["content"] = "A person has looked at this and asks you to go on."
        except ToolError as error:
            result |= {"content": str(error), "is_error": True}
        else:
            if isinstance(answer, Conclusion):
                conclusions.append(answer)
                answer = "Not carried out. Make this call once, alone, with everything in it."
            result["content"] = answer
        results.append(result)
    clean = not any(result.get("is_error") for result in results)
    agreed = conclusions and all(conclusion == conclusions[0] for conclusion in conclusions)
    return results, conclusions[0] if agreed and clean else None, handover
