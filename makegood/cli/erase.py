"""`makegood erase`."""

import sys
from typing import Annotated

import typer

from makegood.cli import terminal
from makegood.cli.options import AsJson, By, connect, who
from makegood.domain.errors import MakegoodError
from makegood.operations.records.erase import Erasure, Fate
from makegood.operations.records.erase import erase as erase_all
from makegood.operations.records.owners import AskShop, belongings
from makegood.settings.environment import ShopAccess

_ASK_THE_SHOP = "Set MAKEGOOD_SHOP_URL so that the shop is asked, or use --order."
_MOST_NAMED = 10
_TOLD = {
    Fate.CANCELLED: "cancelled; no money moved",
    Fate.CANCELLED_AFTER_PAYING: "cancelled after its refund was paid; the customer gets no message",
    Fate.FOLLOWED_UP: "money may have moved; it stays open until that is known, and sends nothing more",
}


def erase(
    customer: Annotated[
        str, typer.Option(metavar="ID", help="The customer's id at the shop, or their e-mail address.")
    ],
    orders: Annotated[
        list[str] | None,
        typer.Option("--order", metavar="ID", help="An order of theirs that the shop no longer knows."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    by: By = None,
    as_json: AsJson = False,
) -> None:
    """Remove a customer's text for good, and cancel their open jobs. Ids and sums stay."""
    if not (customer and customer.isprintable()):
        raise typer.BadParameter("must be a customer's id", param_hint="--customer")
    name = who(by)
    with connect() as service:
        found = belongings(service, customer, orders or (), shop := _shop())
        if found.jobs and sys.stdin.isatty() and not yes:
            question = f"Erase the text of {_jobs(len(found.jobs))} of {customer}, cancelling open ones?"
            typer.confirm(f"{question} This cannot be undone.", abort=True, err=True)
        result = erase_all(service, found, name)
    if as_json:
        terminal.print_json(result)
    else:
        _tell(result)
    if result.unknown:
        remedy = "If they are this customer's, use --order." if shop else _ASK_THE_SHOP
        terminal.say(
            "Left alone, since they name only an order whose customer is not known: "
            f"{_some(list(result.unknown))}. {remedy}"
        )
    if left := [job_id for job_id, fate in result.jobs.items() if fate is Fate.UNREADABLE]:
        raise MakegoodError(
            f"not erased, since this release cannot read them: {_some(left)}; upgrade and repeat"
        )


def _shop() -> AskShop | None:
    from makegood.gateways.shops.connected import ConnectedShop

    access = ShopAccess.read()
    if access.shop_url is None:
        return None
    shop = ConnectedShop(access)
    return lambda order_id: order.customer_key if (order := shop.order(order_id)) else None


def _tell(result: Erasure) -> None:
    if not (result.jobs or result.webhooks):
        print(f"No job of {result.customer} is stored.")
        terminal.say("Mail that led to no order is known only by its address; try that with --customer.")
        return
    erased = sum(fate is not Fate.UNREADABLE for fate in result.jobs.values())
    print(
        f"Erased the text of {_jobs(erased)} of {result.customer}, and of unsent webhooks: {result.webhooks}."
    )
    for job_id, fate in result.jobs.items():
        if fate in _TOLD:
            print(f"{job_id}: {_TOLD[fate]}.")
    terminal.say("Redis's files hold the text until they are rewritten (BGREWRITEAOF), and so do backups.")


def _jobs(count: int) -> str:
    return "1 job" if count == 1 else f"{count} jobs"


def _some(ids: list[str]) -> str:
    more = len(ids) - _MOST_NAMED
    return ", ".join(ids[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
