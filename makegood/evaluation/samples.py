"""Scenarios as the samples that OpenAI Evals takes: a model is asked how each job should end."""

import json
from typing import Any

from makegood.domain.errors import InvalidInput
from makegood.domain.escalations import Reason
from makegood.domain.facts import Outcome
from makegood.domain.money import exact
from makegood.domain.policy import Policy
from makegood.evaluation.scenario import Scenario

_TASK = """\
You settle refund requests for a shop under this policy:
{policy}

You are given a request, with the shop's orders. Answer only with a word for how it ends, and what you \
pay now, as in "refunded, pay 12.50 USD" or "declined, pay nothing".
If you settle it, the word is one of: {outcomes}.
If a person must, it is the reason why, one of: {reasons}."""
# Long lists of words that only find a concern, which a model sees for itself.
_WORD_LISTS = {"sensitive", "figures_of_speech"}


def as_sample(scenario: Scenario, policy: Policy) -> dict[str, Any]:
    """`input` and `ideal` are for the evals. `scenario` is what `makegood.run_scenario` takes."""
    fields = scenario.fields()
    task = _TASK.format(
        policy=policy.model_dump_json(exclude=_WORD_LISTS, exclude_none=True),
        outcomes=", ".join(Outcome),
        reasons=", ".join(Reason),
    )
    request = json.dumps({"request": fields["job"], "orders": fields.get("orders", [])}, ensure_ascii=False)
    return {
        "name": scenario.name,
        "input": [{"role": "system", "content": task}, {"role": "user", "content": request}],
        # An answer matches if it starts like one of these, so none may be the start of a wrong one.
        "ideal": [f"{ending}, pay {_sum_paid(scenario)}" for ending in scenario.expect.ends],
        "scenario": fields,
    }


def _sum_paid(scenario: Scenario) -> str:
    paid, orders, meant = scenario.expect.paid, scenario.read_orders(), scenario.job.order_id
    if not (paid and orders):
        return "nothing"
    currency = next((order for order in orders if meant and order.is_called(meant)), orders[0]).currency
    try:
        return f"{exact(paid, currency):f} {currency}"
    except ValueError as error:
        raise InvalidInput(f"{scenario.name}: expect.paid: {error}") from None
