"""The investigator's tools. They reach only the job's own order or customer, and none of them pays."""

from collections.abc import Iterable
from typing import Any

from pydantic import ConfigDict, ValidationError

from makegood.domain.base import Frozen, Id, M
from makegood.domain.claims import malformed, misfit
from makegood.domain.errors import explain
from makegood.domain.facts import Question
from makegood.domain.orders import Claim, Delivery, Order, same_order
from makegood.gateways.errors import ServiceError
from makegood.gateways.models.claude import as_data
from makegood.job.context import Run
from makegood.loop.tools import Conclusion, Handover, ToolError

# An order and its claims; or what to ask the customer; or None, if they only want an answer.
Found = tuple[str, tuple[Claim, ...]] | Question | None


class _AboutOrder(Frozen):
    model_config = ConfigDict(extra="ignore")

    order_id: Id


class _Refund(Frozen):
    order_id: Id
    claims: tuple[Claim, ...]


class Toolbox:
    def __init__(self, run: Run) -> None:
        self._run = run

    def use(self, name: str, arguments: Any) -> str | Conclusion[Found]:
        match name:
            case "getOrder":
                return as_data(self.describe(self._order(_read(_AboutOrder, arguments).order_id)))
            case "getDeliveryStatus":
                order = self._order(_read(_AboutOrder, arguments).order_id)
                return as_data(_delivery(self._run.delivery(order)))
            case "issueRefund":
                return self._propose(_read(_Refund, arguments))
            case "escalate":
                why = arguments.get("reason") if isinstance(arguments, dict) else None
                raise Handover(f"the model says: {str(why or 'this needs a person')[:500]}")
        raise ToolError("There is no such tool.")

    def describe(self, order: Order) -> dict[str, object]:
        return described(order, self._run.delivery(order))

    def _propose(self, refund: _Refund) -> Conclusion[Found]:
        order = self._order(refund.order_id)
        if problem := malformed(refund.claims, self._run.config.policy.inferable) or misfit(
            refund.claims, order
        ):
            raise ToolError(problem)
        return Conclusion((order.id, refund.claims))

    def _order(self, order_id: str) -> Order:
        run, request = self._run, self._run.request
        if request.order_id:
            if not same_order(order_id, request.order_id):
                raise ToolError(f"This case is about order {request.order_id} alone.")
            return run.look()[0]
        try:
            order = run.fetch(order_id)
        except ServiceError as error:
            if not error.final or error.status == 403:
                raise
            order = None
        # One answer for both, so that nobody can learn which ids exist.
        if order is None or order.customer_id != request.customer_id:
            raise ToolError("This customer has no such order.")
        return run.take_up(order)[0]


def described(order: Order, delivery: Delivery | None) -> dict[str, object]:
    """What the model needs of an order. Prices are left out, since it has no say in sums."""
    shown = {
        "id": order.id,
        "status": order.status,
        "items": _dumped(order.items, "id", "name", "quantity"),
        "refunds": _dumped(order.refunds, "status", "claims"),
    }
    return {"order": shown, "delivery": _delivery(delivery)}


def _delivery(delivery: Delivery | None) -> object:
    return delivery and delivery.model_dump(mode="json")


def _read(model: type[M], arguments: object) -> M:
    try:
        return model.model_validate(arguments)
    except ValidationError as error:
        raise ToolError(explain(error)) from None


def _dumped(models: Iterable[Frozen], *fields: str) -> list[dict[str, Any]]:
    return [model.model_dump(mode="json", include=set(fields)) for model in models]
