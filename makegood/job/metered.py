"""Model calls, each reserved in the ledger before it is made and settled whatever it answers."""

from functools import partial

from makegood.domain.cost import HIDDEN_PROMPT_TOKENS, picodollars, usd
from makegood.gateways.errors import ServiceError, Upstream
from makegood.gateways.models.claude import Request
from makegood.job.breakers import model_gate
from makegood.job.context import Run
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
    ledger, model = run.worker.ledger, run.worker.model
    assert model
    run.checkpoint()
    with run.spending(model_gate(request.model), partial(_reserve, run, step, request)) as (attempt, bound):
        run.look_away()
        try:
            answer = model.call(request)
        except ServiceError as error:
            if not error.unknown:
                ledger.settle(run.lease, attempt, usage=None)
                run.lease.flush()
            raise
    cost = run.config.prices.cost(request.model, answer.usage)
    ledger.settle(run.lease, attempt, answer.usage, cost)
    if cost > bound:
        detail = f"a call cost ${usd(cost):f}, more than its worst case of ${usd(bound):f}"
        raise Stopped(Stop(StopReason.COST_CAP, detail))
    if answer.reply is None:
        raise ServiceError(Upstream.MODEL, "reply unreadable")
    return answer.reply


def _reserve(run: Run, step: str, request: Request, gate: str | None) -> tuple[str, int]:
    lease, prices, policy = run.lease, run.config.prices, run.stop_policy
    unpriced = None if request.model in prices.models else f"{request.model} no longer has a price"
    policy.enforce(Standing(fault=unpriced, seconds=lease.seconds_held))

    prompt = request.most_prompt_tokens()
    bound = prices.worst_case(request.model, prompt, request.max_tokens)
    tokens = prompt + HIDDEN_PROMPT_TOKENS + request.max_tokens
    assert policy.cost_cap_usd is not None
    attempt = run.worker.ledger.reserve(
        lease,
        step=step,
        model=request.model,
        cost=bound,
        tokens=tokens,
        cap=picodollars(policy.cost_cap_usd),
        token_cap=policy.max_tokens,
        gate=gate,
    )
    if attempt is None:
        # The ledger has refused. The stop policy says which cap it was.
        stop = policy.ask(
            Standing(spent_usd=usd(lease.spent), next_call_usd=usd(bound), tokens=lease.tokens + tokens)
        )
        raise Stopped(stop or Stop(StopReason.COST_CAP, f"the next call could cost ${usd(bound):f}"))
    return attempt, bound
