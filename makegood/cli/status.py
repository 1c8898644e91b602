"""`makegood status`."""

import math
from collections.abc import Iterable
from decimal import Decimal

from rich.table import Table

from makegood.cli import terminal
from makegood.cli.options import AsJson, connect
from makegood.domain.jobs import Status
from makegood.operations.reports.mail import MailState
from makegood.operations.reports.overview import Overview, overview
from makegood.store.fleet.gates import BUDGET, ShutGate
from makegood.store.fleet.workers import MIXED_FLEET
from makegood.store.mail.letters import LetterCounts

_BARS = "·▁▂▃▄▅▆▇█"


def status(as_json: AsJson = False) -> None:
    """Show the queues, the workers, what holds jobs up, and what was paid and spent."""
    with connect() as service:
        now = overview(service)
    if as_json:
        terminal.print_json(now)
        return
    paid = [
        f"{_of(amount, now.daily_payout_limit.get(currency))} {currency}"
        for currency, amount in now.today.payouts.items()
    ]
    rows = [
        ("Redis", now.redis_fault and terminal.plain(f"no job is accepted or run: {now.redis_fault}", "red")),
        ("Dry run", now.dry_run and terminal.plain("workers pay nothing and send no reply", "yellow")),
        ("Mixed", now.mixed and terminal.plain(MIXED_FLEET, "yellow")),
        ("Jobs", ", ".join(f"{count} {status}" for status, count in now.jobs.items())),
        ("Escalations", _escalations(now)),
        ("Workers", _workers(now)),
        ("Paused", _held(now.pauses) or "no"),
        ("Breakers", _held(now.breakers, named=True) or "none tripped"),
        ("Told to wait", now.told_to_wait and _held([now.told_to_wait])),
        ("Budget", now.budget and _held([now.budget])),
        ("Webhooks", f"{now.webhooks_pending} pending, {now.webhooks_given_up} given up"),
        ("Mailbox", _mailbox(now.mail)),
        ("Mails", now.mail.in_use and _mails(now.mail.replies)),
        ("Alerts", now.alerts_waiting and f"{now.alerts_waiting} waiting to be sent to the team"),
        ("Paid today", "\n".join(paid) or "nothing"),
        ("Model today", f"{_of(now.today.model_usd, now.daily_budget_usd)} USD"),
    ]
    screen = terminal.console()
    screen.print(terminal.fields(rows))
    if (chart := _by_day(now)).rows:
        screen.print()
        screen.print(chart)


def _escalations(now: Overview) -> str:
    if now.oldest_escalation is None:
        return "none"
    return f"{now.jobs[Status.ESCALATED]}, the oldest for {terminal.age(now.oldest_escalation)}"


def _workers(now: Overview) -> object:
    lines = [
        f"{worker.name}, jobs in hand: {worker.jobs}{', dry runs only' * worker.dry_run}"
        for worker in now.workers
    ]
    return "\n".join(lines) or terminal.plain("none; start one with `makegood worker`", "yellow")


def _mailbox(mail: MailState) -> object:
    if trouble := mail.reading_trouble():
        return terminal.plain(trouble, "yellow")
    return mail.reader and mail.reader.read_at and f"read {terminal.age(mail.reader.read_at)} ago"


def _mails(counts: LetterCounts) -> object:
    line = f"{counts.waiting} waiting, {counts.sent} sent, {counts.failed} failed"
    return (
        terminal.plain(f"{line}; the {counts.error}", "yellow") if counts.waiting and counts.error else line
    )


def _held(gates: Iterable[ShutGate], *, named: bool = False) -> object:
    lines = [
        f"{f'{gate.name}: ' if named else ''}{gate.cause}, for {terminal.age(gate.since)}; "
        f"{gate.jobs_waiting} waiting{_end_of(gate)}"
        for gate in gates
    ]
    return lines and terminal.plain("\n".join(lines), "yellow")


def _end_of(gate: ShutGate) -> str:
    if gate.until is None or gate.name == BUDGET:
        return ""
    return f"; until {gate.until:%Y-%m-%d %H:%M:%S} UTC, or `makegood resume`"


def _of(amount: Decimal, limit: Decimal | None) -> str:
    return f"{amount:f}" if limit is None else f"{amount:f} of {limit:f}"


def _by_day(now: Overview) -> Table:
    series = {
        f"Paid, {currency}": [day.payouts.get(currency, Decimal(0)) for day in now.days]
        for currency in now.currencies
    } | {"Model, USD": [day.model_usd for day in now.days]}
    rows = [
        (name, _bars(sums), f"{max(sums):f}", f"{sum(sums):f}")
        for name, sums in series.items()
        if max(sums) > 0
    ]
    return terminal.table(("By UTC day", f"{now.days[0].day:%b %d} to today", "Highest", "Total"), rows)


def _bars(sums: list[Decimal]) -> str:
    return " ".join(_BARS[max(0, math.ceil(one * (len(_BARS) - 1) / max(sums)))] for one in sums)
