import json
from collections.abc import Iterator
from typing import Any

import anthropic
import httpx2
import pytest

from makegood.domain.facts import Facts
from makegood.sandbox.model import Mistake, StandInModel
from makegood.settings.files import ConfigFiles

VERIFIER = pytest.importorskip("makegood.settings.messages").load_verifier(ConfigFiles())
REFUNDED = {"order_id": "A-1002", "amount": "12.50", "currency": "USD", "arrives_in_days": [3, 5]}
DECLINED = {"order_id": "A-1002", "outcome": "declined", "ground": "window_closed"}
SCHEMA = {"type": "object", "properties": {name: {"$ref": "#/$defs/Answer"} for name in ("policy", "tone")}}


@pytest.fixture(scope="module")
def model() -> Iterator[StandInModel]:
    with StandInModel() as model:
        yield model


@pytest.fixture(scope="module")
def sdk(model: StandInModel) -> Iterator[anthropic.Anthropic]:
    http = httpx2.Client(trust_env=False)
    with anthropic.Anthropic(base_url=model.url, api_key="key", max_retries=0, http_client=http) as sdk:
        yield sdk


def ask(sdk: anthropic.Anthropic, task: dict[str, Any], **fields: Any) -> str:
    messages = [{"role": "user", "content": json.dumps(task)}]
    return (
        sdk.messages.create(model="claude-haiku-5-5", max_tokens=500, messages=messages, **fields)
        .content[0]
        .text
    )


def failed_criteria(sdk: anthropic.Anthropic, facts: dict[str, Any], draft: str) -> list[str]:
    config = {"format": {"type": "json_schema", "schema": SCHEMA}}
    verdict = json.loads(ask(sdk, {"facts": facts, "draft": draft}, output_config=config))
    return [name for name in SCHEMA["properties"] if not verdict[name]["passed"]]


@pytest.mark.parametrize("locale", ["en", "th", "zh-CN", "ru"])
@pytest.mark.parametrize("facts", [REFUNDED, DECLINED], ids=["refunded", "declined"])
@pytest.mark.parametrize("mistake", Mistake)
def test_planned_mistakes_are_caught_and_then_a_right_draft_follows(
    model: StandInModel, sdk: anthropic.Anthropic, mistake: Mistake, facts: dict[str, Any], locale: str
) -> None:
    facts = {**facts, "locale": locale}
    known = Facts.model_validate(facts)
    model.plan("A-1002", mistake, mistake)
    earlier = [{"text": "…", "findings": []}]
    *faulty, right = [ask(sdk, {"facts": facts, "earlier_drafts": earlier * number}) for number in range(3)]
    assert (right, failed_criteria(sdk, facts, right)) == (VERIFIER.template(known), [])
    assert faulty[0] != faulty[1]
    for draft in faulty:
        if mistake is Mistake.RUDE:
            assert (list(VERIFIER.check(draft, known)), failed_criteria(sdk, facts, draft)) == ([], ["tone"])
        else:
            assert VERIFIER.check(draft, known), draft
