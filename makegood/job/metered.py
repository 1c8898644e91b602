"""Model calls, each reserved in the ledger before it is made and settled before it is read."""

from makegood.domain.cost import HIDDEN_PROMPT_TOKENS, picodollars, usd
from makegood.gateways.errors import Service, ServiceError
from makegood.gateways.model import Request
from makegood.job.breakers import model_gate
from makegood.job.run import Run
from makegood.loop.replies import Reply
from makegood.loop.stop import Standing, Stop, Stopped, StopReason


def ask(run: Run, step: str, request: Request) -> Reply:
    """Raises `Stopped` instead of making a call that the stop policy does not allow."""
    for _ in range(2):
        reply = _call(run, step, request)
        if reply.stop_reason != "schema_enforcement_failed":
            return reply
    raise Stopped(Stop(StopReason.MODEL_ERROR, "the API twice failed to hold the reply to its schema"))


def _call(run: Run, step: str, request: Request) -> Reply:
    ledger, model, job_id = run.runtime.ledger, run.runtime.model, run.request.id
    assert model
    run.checkpoint()
    with run.runtime.breakers.through(model_gate(request.model)):
        attempt, bound = _reserve(run, step, request)
        run.look_away()
        try:
            answer = model.call(request)
        except ServiceError as error:
            if not error.unknown:
                ledger.settle(job_id, attempt, usage=None)
            raise
    cost = run.config.prices.cost(request.model, answer.usage)
    ledger.settle(job_id, attempt, answer.usage, cost)
    if cost > bound:
        detail = f"a call cost ${usd(cost):f}, more than its worst case of ${usd(bound):f}"
        raise Stopped(Stop(StopReason.COST_CAP, detail))
    if answer.reply is None:
        raise ServiceError(Service.MODEL, "reply unreadable")
    return answer.reply


def _reserve(run: Run, step: str, request: Request) -> tuple[str, int]:
    ledger, prices, policy = run.runtime.ledger, run.config.prices, run.stop_policy
    unpriced = None if request.model in prices.models else f"{request.model} no longer has a price"
    policy.enforce(Standing(fault=unpriced))

    prompt = request.most_prompt_tokens()
    bound = prices.worst_case(request.model, prompt, request.max_tokens)
    tokens = prompt + HIDDEN_PROMPT_TOKENS + request.max_tokens
    spent, used = ledger.totals(run.request.id)
    policy.enforce(
        Standing(
            spent_usd=usd(spent),
            next_call_usd=usd(bound),
            tokens=used + tokens,
            seconds=run.lease.seconds_held,
        )
    )
    assert policy.cost_cap_usd is not None
    cap = picodollars(policy.cost_cap_usd)
    attempt = ledger.reserve(run.lease, step=step, model=request.model, cost=bound, tokens=tokens, cap=cap)
    if attempt is None:
        raise Stopped(
            Stop(StopReason.COST_CAP, f"the next call could cost ${usd(bound):f}, which does not fit")
        )
    return attempt, bound
