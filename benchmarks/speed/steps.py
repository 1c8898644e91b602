"""The refund job as plain steps, for the peers and for the direct run.

They use makegood's gateways, policy, prompts and checks, and make the calls that a worker makes. They keep
no book, ledger, lease, breaker or audit trail, so all of that counts as makegood's engine.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from typing import Any

from makegood.domain.book import Book, reference_stem
from makegood.domain.claims import claimed_units
from makegood.domain.decide import decide as apply_policy
from makegood.domain.decisions import Ruling, Situation
from makegood.domain.facts import Facts, NamedItem, Outcome
from makegood.domain.jobs import read_request
from makegood.domain.orders import Claim, Order
from makegood.domain.readings import Concern, ReadersAnswer
from makegood.domain.statuses import RefundStatus
from makegood.gateways.models.claude import Request
from makegood.gateways.models.sdk import Claude
from makegood.gateways.shops.connected import ConnectedShop
from makegood.job import process
from makegood.job.drafting import prompts
from makegood.job.drafting.judge import read_findings
from makegood.job.drafting.wordings import Free, Mixed, wording_for
from makegood.job.steps.reader import reader_request
from makegood.job.steps.toolbox import described
from makegood.loop.replies import Reply
from makegood.settings.config import Config
from makegood.settings.environment import WorkerSettings

# A step is given the job and what earlier steps returned, and returns only what it adds.
State = dict[str, Any]
Step = Callable[[State], State]


class Tools:
    def __init__(self) -> None:
        self.settings = settings = WorkerSettings.read()
        self.config = Config.of(settings).validate()
        self.shop = ConnectedShop(settings)
        self._model = Claude(settings, settings.model_timeout_seconds)
        # As a makegood worker does, so that no engine gains by it.
        process.tune()

    def order(self, state: State) -> Order:
        order = self.shop.order(state["job"]["order_id"])
        assert order
        return order

    def ask(self, request: Request) -> Reply:
        reply = self._model.call(request).reply
        assert reply
        return reply


tools = cache(Tools)


def read(state: State) -> State:
    kit, request = tools(), read_request(state["job"])
    reply = kit.ask(reader_request(kit.config, kit.settings.judge_model, request, None))
    assert ReadersAnswer.model_validate_json(reply.text).concern is Concern.NONE
    return {"read": True}


def investigate(state: State) -> State:
    kit, message = tools(), state["job"]["message"]
    order = kit.order(state)
    case = {"customer_message": message, **described(order, kit.shop.delivery(order))}
    reply = kit.ask(prompts.investigator_request(prompts.opening(kit.config, kit.settings.model, case), None))
    [proposal] = (block["input"] for block in reply.blocks if block["type"] == "tool_use")
    return {"claims": tuple(map(Claim.model_validate, proposal["claims"]))}


def decide(state: State) -> State:
    kit, request, now = tools(), read_request(state["job"]), datetime.now(UTC)
    order = kit.order(state)
    case = Situation(
        order=order,
        delivery=kit.shop.delivery(order),
        book=Book().merging(order.refunds, now),
        claims=tuple(state.get("claims") or request.claims),
        inferred=request.reason is None,
        accepted_at=now,
        now=now,
    )
    decision = apply_policy(case, kit.config.policy)
    assert decision.ruling is Ruling.PAY
    return {"decision": decision, "order": order}


def pay(state: State) -> State:
    job, decision = state["job"], state["decision"]
    refund = tools().shop.refund(
        state["order"],
        key=f"{reference_stem(job['id'], job['order_id'])}0",
        amount=decision.amount,
        split=decision.split,
        claims=decision.claims,
    )
    return {"refund_id": refund.id}


def confirm(state: State) -> State:
    kit, decision = tools(), state["decision"]
    order = kit.order(state)
    refund = order.refund(state["refund_id"])
    assert refund
    assert refund.status is RefundStatus.SUCCEEDED
    units = claimed_units(decision.claims)
    facts = Facts(
        locale=order.locale or kit.settings.locale,
        outcome=Outcome.REFUNDED,
        order_id=order.id,
        reasons=tuple(claim.reason for claim in decision.claims),
        items=tuple(NamedItem(name=order.name_of(item), quantity=count) for item, count in units.items()),
        amount=refund.amount,
        currency=order.currency,
        payment_method=order.payment.method,
        refund_status="succeeded",
        arrives_in_days=kit.config.policy.arrival(order.payment.method),
        **dict(decision.grounds),
    )
    return {"facts": facts}


def write(state: State) -> State:
    kit, facts = tools(), state["facts"]
    name = kit.settings.wording or kit.config.usual_wording
    wording = wording_for(name, kit.config, facts, state["job"].get("message"))
    text = wording.draft(kit.ask(wording.writer_request(kit.settings.model, {}, None)).text).text
    assert not wording.check(text)
    return {"draft": text, "mixed": isinstance(wording, Mixed)}


def judge(state: State) -> State:
    kit, text = tools(), state["draft"]
    case = kit.config, state["facts"], state["job"].get("message")
    fixed = kit.config.verifier.message(state["facts"]) if state["mixed"] else None
    wording = Mixed(*case, fixed) if fixed else Free(*case)
    reply = kit.ask(wording.judge_request(kit.settings.judge_model, text, None))
    assert read_findings(reply, wording.questions(text)) == []
    return {"reply": state["draft"]}


STEPS: tuple[Step, ...] = (read, investigate, decide, pay, confirm, write, judge)


def steps_of(job: dict[str, Any]) -> tuple[Step, ...]:
    return STEPS[2:] if "reason" in job else STEPS
