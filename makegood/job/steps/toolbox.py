"""The investigator's tools. They reach only the job's own order or customer, and none of them pays."""

from collections.abc import Iterable
from typing import Any

from pydantic import ConfigDict, ValidationError

from makegood.domain.base import Frozen, Id, M
from makegood.domain.claims import malformed, misfit
from makegood.domain.deliveries import Delivery
from makegood.domain.errors import explain
from makegood.domain.escalations import Reason
from makegood.domain.facts import Question
from makegood.domain.orders import Claim, Order
from makegood.domain.progress import NeedsPerson
from makegood.gateways.models.claude import as_data
from makegood.job.context import Context
from makegood.job.orders import Read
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
    def __init__(self, ctx: Context, read: Read | None) -> None:
        self._ctx = ctx
        # Shared by the tools of one turn. Whoever calls the model drops it.
        self.read = read

    def use(self, name: str, arguments: Any) -> str | Conclusion[Found]:
        match name:
            case "getOrder":
                return as_data(self.describe(_read(_AboutOrder, arguments).order_id))
            case "getDeliveryStatus":
                return as_data(_delivery(self.order(_read(_AboutOrder, arguments).order_id).delivery()))
            case "issueRefund":
                return self._propose(_read(_Refund, arguments))
            case "escalate":
                given = arguments if isinstance(arguments, dict) else {}
                self._ctx.job.note(routine_handover=given.get("urgent") is False)
                why = given.get("reason")
                raise Handover(f"the model says: {str(why or 'this needs a person')[:500]}")
        raise ToolError("There is no such tool.")

    def describe(self, name: str) -> dict[str, object]:
        read = self.order(name)
        return described(read.order, read.delivery())

    def order(self, name: str) -> Read:
        request, seen = self._ctx.job.request, self._ctx.job.progress.order
        # With no customer to hold another order against, the thread's own is the only one.
        if named := request.order_id or (seen and not self._ctx.thread.claimant.customer_key and seen.id):
            self.read = self.read or self._ctx.orders.read()
            if not self.read.order.is_called(name):
                raise ToolError(f"This case is about order {named} alone.")
        elif not (self.read and self.read.order.id == name):
            self.read = self._ctx.orders.switch_to(name)
            if self.read is None:
                raise ToolError("This customer has no such order.")
        if faults := self.read.order.faults:
            raise NeedsPerson(Reason.UNCLEAR_RECORD, "; ".join(faults))
        return self.read

    def _propose(self, refund: _Refund) -> Conclusion[Found]:
        order, rules = self.order(refund.order_id).order, self._ctx.worker.config.policy.inferable
        if problem := malformed(refund.claims, rules) or misfit(refund.claims, order):
            raise ToolError(problem)
        return Conclusion((order.id, refund.claims))


def described(order: Order, delivery: Delivery | None) -> dict[str, object]:
    """What the model needs of an order. Prices are left out, since it has no say in sums."""
    shown = {
        "id": order.id,
        **({"number": order.number} if order.number else {}),
        "status": order.status,
        "items": _dumped(order.items, "id", "name", "quantity"),
        "refunds": _dumped(order.refunds, "status", "claims"),
    }
    return {"order": shown, "delivery": _delivery(delivery)}


def _delivery(delivery: Delivery | None) -> object:
    return delivery and delivery.model_dump(mode="json", exclude_defaults=True)


def _read(model: type[M], arguments: object) -> M:
    try:
        return model.model_validate(arguments)
    except ValidationError as error:
        raise ToolError(explain(error)) from None


def _dumped(models: Iterable[Frozen], *fields: str) -> list[dict[str, Any]]:
    return [model.model_dump(mode="json", include=set(fields)) for model in models]
