import json
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import anthropic
import httpx2
import pytest
from anthropic.types import Message
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming

from makegood.sandbox.faults import LoseReply, Status
from makegood.sandbox.model import Reply, StandInModel, calls, says
from makegood.sandbox.validation import FIELDS

SONNET = "claude-sonnet-5-5"
TOOLS = [{"name": name, "input_schema": {"type": "object"}} for name in ("getOrder", "issueRefund")]
NAMES = {"pad-thai": "Pad Thai", "soup": "Tom Yum", "tea": "ชาเย็น", "bao": "包子", "borscht": "Борщ"}
ORDER = {"id": "A-1002", "items": [{"id": id, "name": name, "quantity": 2} for id, name in NAMES.items()]}
FACTS = {"order_id": "A-1002", "amount": "12.50", "currency": "USD", "arrives_in_days": [3, 5]}
USE = {"role": "assistant", "content": [{"type": "tool_use", "id": "t", "name": "getOrder", "input": {}}]}
RESULT = {"type": "tool_result", "tool_use_id": "t", "content": "{}"}


def user(content: Any) -> dict[str, Any]:
    return {"role": "user", "content": json.dumps(content) if isinstance(content, dict) else content}


class Caller:
    def __init__(self, model: StandInModel) -> None:
        self.model = model
        http = httpx2.Client(trust_env=False)
        self.sdk = anthropic.Anthropic(base_url=model.url, api_key="key", max_retries=0, http_client=http)

    def __call__(self, task: Any = "Hello", **fields: Any) -> Message:
        return self.sdk.messages.create(
            model=SONNET, max_tokens=500, messages=[user(task)], extra_body=fields
        )


@pytest.fixture(scope="module")
def caller() -> Iterator[Caller]:
    with StandInModel() as model:
        caller = Caller(model)
        with caller.sdk:
            yield caller


@pytest.fixture
def ask(caller: Caller) -> Caller:
    caller.model.reset()
    return caller


def gist(message: Message) -> str:
    block = message.content[-1]
    if block.type == "text":
        return block.text
    claims = [
        " ".join([claim["reason"], *(f"{item['id']}*{item['quantity']}" for item in claim["items"])])
        for claim in block.input.get("claims", ())
    ]
    return ", ".join(claims) or block.name


@pytest.mark.parametrize(
    "fields",
    [
        {"temperature": 0},
        {"top_k": 1},
        {"thinking": {"type": "enabled", "budget_tokens": 1024}},
        {"tools": TOOLS, "tool_choice": {"type": "any"}},
        {"messages": [user("Hi"), {"role": "assistant", "content": "Dear"}]},
        {"messages": [user("")]},
        {"messages": [user("Hi"), USE, user("No result")]},
        {"messages": [user("Hi"), USE, user([{"type": "text", "text": "First"}, RESULT])]},
        {"messages": [user([RESULT])]},
        {"messages": [7]},
    ],
)
def test_what_the_real_api_refuses_is_refused_and_free(ask: Caller, fields: dict[str, Any]) -> None:
    with pytest.raises(anthropic.BadRequestError, match="invalid_request_error"):
        ask(**fields)
    assert (len(ask.model.requests), ask.model.calls) == (1, [])


def test_a_key_and_a_known_model_are_needed(ask: Caller) -> None:
    assert ask.sdk.models.retrieve(SONNET).id == SONNET
    with pytest.raises(anthropic.NotFoundError):
        ask(model="claude-unheard-of")
    assert httpx2.post(f"{ask.model.url}/v1/messages", json={}, trust_env=False).status_code == 401


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("Order A-1002 was 45 minutes late", "late"),
        ("My order never arrived", "not_delivered"),
        ("The Tom Yum never arrived", "missing_items soup*1"),
        ("Both pad thais and the soup were missing", "missing_items pad-thai*2 soup*1"),
        ("The Pad Thai was fine but I got the wrong soup", "wrong_items soup*1"),
        ("Late, no tea: missing! And the soup spilled", "late, missing_items tea*1, damaged soup*1"),
        ("I bought the soup. I sent it back.", "returned soup*1"),
        ("Please cancel it", "cancelled"),
        ("อาหารมาช้ามาก และชาเย็นหายไป 2 แก้ว", "late, missing_items tea*2"),
        ("ชาเย็นเสียหาย", "damaged tea*1"),
        ("少了两个包子", "missing_items bao*2"),
        ("Курьер опоздал, а борщ пролился", "late, damaged borscht*1"),
        ("Where is my order?", "ANSWER"),
        ("Something was missing", "NEEDS_INFO items"),
        ("I am not happy", "NEEDS_INFO problem"),
        ("The soup made me sick", "escalate"),
    ],
)
def test_the_investigator_reads_claims_by_keyword(ask: Caller, words: str, expected: str) -> None:
    assert gist(ask({"customer_message": words, "order": ORDER}, tools=TOOLS)) == expected


def test_a_tool_loop_must_be_replayed_untouched(ask: Caller) -> None:
    task = {"customer_message": "Order A-1002 was 40 minutes late"}
    thought, use = ask(task, tools=TOOLS).content
    assert (thought.type, use.name, use.input) == ("thinking", "getOrder", {"order_id": "A-1002"})
    turns = [user(task), {"role": "assistant", "content": [thought.to_dict(), use.to_dict()]}]
    result = {**RESULT, "tool_use_id": use.id, "content": json.dumps({"order": ORDER})}
    assert gist(ask(messages=[*turns, user([result])], tools=TOOLS)) == "late"
    assert (
        gist(ask(messages=[*turns, user([result | {"is_error": True}])], tools=TOOLS)) == "NEEDS_INFO order"
    )
    with pytest.raises(anthropic.BadRequestError, match="signature"):
        ask(messages=[*turns, user([result])], tools=TOOLS, system="Changed")


def test_a_long_system_prompt_is_written_to_the_cache_then_read(ask: Caller) -> None:
    ask.model.behaviour["writer"] = lambda request: says("four")
    for length in (4000, 4000, 400):
        ask("four", system=[{"type": "text", "text": "x" * length, "cache_control": {"type": "ephemeral"}}])
    assert [call.cost_usd * 10**6 for call in ask.model.calls] == [2500 + 12, 100 + 12, 200 + 12]


def test_a_reply_is_cut_at_max_tokens(ask: Caller) -> None:
    ask.model.script("writer", says("x" * 100))
    message = ask(max_tokens=2)
    assert (gist(message), message.stop_reason, message.usage.output_tokens) == ("x" * 8, "max_tokens", 2)


def test_a_lost_reply_is_billed_and_an_error_is_not(ask: Caller) -> None:
    ask.model.inference_geo = "us"
    ask.model.script("writer", Reply([], usage={"input_tokens": 1000, "output_tokens": 100}))
    ask.model.fail(None, Status(529, after=True))
    ask.model.fail("writer", LoseReply(), order_id="A-1002")
    with pytest.raises(anthropic.APIStatusError, match="overloaded_error"):
        ask({"facts": FACTS})
    with pytest.raises(anthropic.APIConnectionError):
        ask({"facts": FACTS})
    assert (ask.model.billed_usd("A-1002"), ask.model.billed_usd("other")) == (Decimal("0.0033"), 0)


def test_scripted_tool_calls_get_ids_of_their_own(ask: Caller) -> None:
    ask.model.script("investigator", calls(("getOrder", {}), ("getOrder", {})))
    assert len({block.id for block in ask(tools=TOOLS).content[1:]}) == 2


def test_it_takes_the_fields_that_the_sdk_has_but_for_sampling():
    assert (
        MessageCreateParamsNonStreaming.__annotations__.keys() - {"temperature", "top_p", "top_k"} == FIELDS
    )
