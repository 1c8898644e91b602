"""`makegood status`."""

from decimal import Decimal

from makegood.cli import terminal
from makegood.cli.options import AsJson, connect
from makegood.operations.overview import overview


def status(as_json: AsJson = False) -> None:
    """Show how many jobs there are, what holds them up, and today's sums."""
    with connect() as service:
        now = overview(service)
    if as_json:
        terminal.print_json(now)
        return
    held = [f"{gate.cause}, for {terminal.age(gate.since)}; {gate.jobs_waiting} waiting" for gate in now.shut]
    paid = [
        f"{_of(amount, now.daily_payout_limit.get(currency))} {currency}"
        for currency, amount in now.today.payouts.items()
    ]
    rows = [
        ("Jobs", ", ".join(f"{count} {status}" for status, count in now.jobs.items())),
        ("Held up by", "\n".join(held) or "nothing"),
        ("Paid today", "\n".join(paid) or "nothing"),
        ("Model today", f"{_of(now.today.model_usd, now.daily_budget_usd)} USD"),
    ]
    terminal.console().print(terminal.fields(rows))


def _of(amount: Decimal, limit: Decimal | None) -> str:
    return f"{amount:f}" if limit is None else f"{amount:f} of {limit:f}"
