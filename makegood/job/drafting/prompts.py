"""What is sent to the model. All that is the same for every job comes first, where it can be cached.

`max_tokens` is sized to each call's work unless the operator gives one, since the ledger reserves all of it.
"""

from dataclasses import replace
from functools import lru_cache

from makegood.domain.facts import Facts
from makegood.domain.policy import ItemsRule, Policy
from makegood.domain.transcripts import Transcript
from makegood.gateways.models.claude import Request, asking, output_schema
from makegood.loop.replies import Block
from makegood.settings.config import Config

Briefing = dict[str, object]

# Thinking counts towards `max_tokens`, even at low effort.
THINKING_TOKENS = 1000
# Less on the dearer model, whose worst case sets the smallest cost cap that a worker accepts.
_WRITERS_THINKING_TOKENS = 500
# A tool call that names a dozen items.
_PROPOSAL_TOKENS = 400
# The prompt's 90 words, in a script that takes several tokens a word.
_MESSAGE_TOKENS = 450
# Two sentences, in such a script.
_ADDITION_TOKENS = 250
# A criterion's name, its verdict and a sentence.
_CRITERION_TOKENS = 70


def briefing(facts: Facts, customer_message: str | None) -> Briefing:
    """What the writer and the judge both see."""
    shown = facts.model_dump(mode="json", exclude_defaults=True)
    shown |= {"locale": facts.locale, "outcome": facts.outcome.value}
    return {"facts": shown, **({"customer_message": customer_message} if customer_message else {})}


def opening(config: Config, model: str, case: Briefing) -> Transcript:
    return Transcript(
        model=model, system=config.prompts.investigator, tools=_tools(config.policy), messages=asking(case)
    )


def investigator_request(conversation: Transcript, max_tokens: int | None) -> Request:
    return Request(
        model=conversation.model,
        system=conversation.system,
        tools=conversation.tools,
        messages=conversation.messages,
        replayed_tokens=conversation.replayed_tokens,
        max_tokens=max_tokens or _WRITERS_THINKING_TOKENS + _PROPOSAL_TOKENS,
    )


def writer_request(config: Config, model: str, case: Briefing, max_tokens: int | None) -> Request:
    return Request(
        model=model,
        system=config.prompts.writer,
        messages=asking(case),
        max_tokens=max_tokens or _WRITERS_THINKING_TOKENS + _MESSAGE_TOKENS,
    )


def mixed_writer_request(config: Config, model: str, case: Briefing, max_tokens: int | None) -> Request:
    request = writer_request(config, model, case, max_tokens or _WRITERS_THINKING_TOKENS + _ADDITION_TOKENS)
    return replace(request, system=config.prompts.mixed_writer)


def judge_request(config: Config, model: str, case: Briefing, max_tokens: int | None) -> Request:
    return _asking_of(config.prompts.judge, model, case, config.rubric.questions, max_tokens)


def mixed_judge_request(
    config: Config, model: str, case: Briefing, questions: dict[str, str], max_tokens: int | None
) -> Request:
    prompt = f"{config.prompts.judge}\n\n{config.prompts.mixed_judge}"
    return _asking_of(prompt, model, case, questions, max_tokens)


def _asking_of(
    prompt: str, model: str, case: Briefing, questions: dict[str, str], max_tokens: int | None
) -> Request:
    criteria = "\n".join(f"- {name}: {question}" for name, question in questions.items())
    return Request(
        model=model,
        system=f"{prompt}\n\n{criteria}",
        messages=asking(case),
        schema=_verdict_schema(tuple(questions)),
        max_tokens=max_tokens or THINKING_TOKENS + _CRITERION_TOKENS * len(questions),
    )


@lru_cache(maxsize=16)
def _verdict_schema(names: tuple[str, ...]) -> Block:
    answer = {
        "type": "object",
        "properties": {"passed": {"type": "boolean"}, "feedback": {"type": "string"}},
        "required": ["passed", "feedback"],
    }
    return output_schema({"type": "object", "properties": dict.fromkeys(names, answer), "required": [*names]})


def _tools(policy: Policy) -> tuple[Block, ...]:
    text = {"type": "string"}
    reasons = "; ".join(
        f"{reason}{' (with items)' if isinstance(rule, ItemsRule) else ''}: {rule.description}"
        for reason, rule in policy.inferable.items()
    )
    item = _object(id=text, quantity={"type": "integer"})
    claim = _object(
        reason={"type": "string", "enum": list(policy.inferable), "description": reasons},
        items={"type": "array", "items": item},
    )
    tools = {
        "getOrder": ("Read an order and its delivery.", _object(order_id=text)),
        "getDeliveryStatus": ("Read an order's delivery.", _object(order_id=text)),
        "issueRefund": (
            "Propose a refund. Policy decides whether it is owed, and how much.",
            _object(order_id=text, claims={"type": "array", "items": claim}),
        ),
        "escalate": (
            "Hand the case to a person, with one sentence on why. Health, safety and law are urgent.",
            _object(reason=text, urgent={"type": "boolean"}),
        ),
    }
    return tuple(
        {"name": name, "description": about, "input_schema": schema}
        for name, (about, schema) in tools.items()
    )


def _object(**properties: object) -> Block:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
