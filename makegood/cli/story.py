"""Prints a job for a person to read."""

import shlex
from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from makegood.cli.terminal import console, fields, plain, result, status, table
from makegood.domain.escalations import IN_PLAIN_WORDS, Action, Escalation, MoneyMoved, Reason
from makegood.domain.findings import Finding
from makegood.operations.records.lookup import Story
from makegood.operations.review.cases import Case
from makegood.operations.review.conversation import Exchange, in_order_of_time
from makegood.operations.review.customers import CustomerHistory
from makegood.operations.review.highlights import marked
from makegood.store.jobs.records import LedgerRow

Section = tuple[str, RenderableType]


def tell(story: Story, *, with_history: bool, more_commands: Sequence[str] = ()) -> None:
    out = console()
    if story.escalation:
        out.print(fields(_why_it_is_here(story.escalation)), "")
    out.print(fields(_heading(story)))
    history = _history(story) if with_history else ()
    for title, body in (*_case(story), *history, *_ending(story, more_commands)):
        out.print()
        out.print(Text(title, style="bold underline"))
        out.print(Padding(body, (0, 0, 0, 2), expand=False))


def money_moved(entry: Escalation) -> Text:
    amount = f", {entry.amount:f} {entry.currency}" if entry.amount else ""
    match entry.money_moved:
        case MoneyMoved.YES:
            return plain(f"yes{amount}", "green")
        case MoneyMoved.UNKNOWN:
            return plain(f"UNKNOWN{amount}", "bold red")
    return plain("no")


def _why_it_is_here(entry: Escalation) -> list[tuple[str, object]]:
    return [
        ("Money moved", money_moved(entry)),
        ("Why", f"{IN_PLAIN_WORDS[entry.reason]} ({entry.reason})"),
        ("", entry.detail),
    ]


def _other_claims(past: CustomerHistory) -> str:
    paid = " and ".join(f"{amount:f} {currency}" for currency, amount in past.refunded.items())
    return (
        f"other claims: {len(past.claims)}{' or more' * bool(past.older)}, with {paid or 'nothing'} refunded"
    )


def _heading(story: Story) -> list[tuple[str, object]]:
    order = (isinstance(story, Case) and story.order_now) or story.order
    assignment = story.assignment if isinstance(story, Case) else None
    asked = story.referral if isinstance(story, Case) else None
    past = story.customer_history if isinstance(story, Case) else None
    read_at = story.order_read_at if isinstance(story, Case) else None
    about = story.order_id
    if order:
        called = f"{order.id} (#{order.number})" if order.number else order.id
        about = f"{called}, {order.status}: {order.total_paid:f} {order.currency} paid"
    refunds = (
        "\n".join(f"{r.id}  {r.amount:f} {r.currency}  {r.status}" for r in order.refunds) if order else None
    )
    how = (
        result(story)
        if story.status.at_rest
        else f"at the {story.step} step: {story.waiting_for or 'under way'}"
    )
    return [
        ("Job", story.id),
        ("Status", status(story) + plain("" if story.escalation else f"  {how}")),
        ("With", assignment and f"{assignment.reviewer}, until {assignment.until:%H:%M} UTC"),
        (
            "For a lead",
            asked and f"{asked.by} approved {asked.amount:f} {asked.currency}, beyond their limit",
        ),
        ("Customer", past and past.claims and _other_claims(past)),
        ("Order", about),
        ("Refunds", refunds),
        ("Our attempts", order and "\n".join(f"{r.id}  {r.amount:f} {r.currency}" for r in order.attempts)),
        ("Read", read_at and f"{read_at:%Y-%m-%d %H:%M} UTC"),
        ("Left", order and f"{order.left:f} {order.currency}"),
        ("Reference", story.reference),
        ("Customer", story.customer_id),
        ("Ticket", story.ticket_url),
        ("Lessons", ", ".join(story.lessons)),
        ("Cost", f"${story.cost_usd:f}"),
        ("Revision", story.escalation and str(story.revision)),
    ]


def _case(story: Story) -> Iterator[Section]:
    if isinstance(story, Case) and (story.conversation[1:] or story.request.attachments):
        said = (_said(*turn) for turn in in_order_of_time(story.conversation))
        yield "The conversation", plain("\n\n".join(filter(None, said)))
    elif story.request.message:
        yield "The customer's words", plain(story.request.message)
    if isinstance(story, Case) and story.escalation:
        if last := story.last_decision:
            paying = f" {last.amount:f} {last.currency}" if last.amount else ""
            yield "The last decision", plain(f"{last.by}: {last.action}{paying}\n{last.text or ''}".strip())
        if story.holds:
            yield "Decisions are held up", plain("\n".join(hold.cause for hold in story.holds))
        if story.changes_since_read:
            yield "The order has changed since it was read", plain("\n".join(story.changes_since_read))
        if story.order_changes:
            yield "What changed in the order", plain("\n".join(story.order_changes))
    if notes := [f"{event.by}: {event.detail}" for event in story.events if event.type == "note"]:
        yield "Notes", plain("\n".join(notes))
    if (decision := story.decision) and decision.reckoning:
        lines = [
            (line.text, "" if line.amount is None else f"{line.amount:f}") for line in decision.reckoning
        ]
        grid = table(("", decision.currency), [*lines, ("owed", f"{decision.amount or 0:f}")])
        grid.columns[1].justify = "right"
        yield f"Reckoning, under policy {decision.policy_version}", grid


def _said(one: Exchange, is_reply: bool) -> str:
    if is_reply:
        return f"{one.replied_by or 'makegood'} replied:\n{one.reply}"
    files = [*one.photos, *(f"{file.name} ({file.url})" for file in one.attachments)]
    said = [
        (one.message or files) and f"Customer, {one.at:%Y-%m-%d %H:%M} UTC, job {one.job_id}:",
        one.doubt and f"[{one.doubt}]",
        one.message,
        *(f"Attached: {file}" for file in files),
    ]
    return "\n".join(str(line) for line in said if line)


def _history(story: Story) -> Iterator[Section]:
    steps = [(f"{e.at:%Y-%m-%d %H:%M:%S}", e.type.replace("_", " "), e.detail, e.by) for e in story.events]
    yield "Steps", table(("Time (UTC)", "Event", "Detail", "By"), steps)
    for number, draft in enumerate(story.drafts, 1):
        passed = f"passed {' and '.join(draft.passed_by)}" if draft.passed_by else ""
        verdict = ", ".join(filter(None, (passed, "refused" if draft.findings else ""))) or "not checked"
        yield f"Draft {number}: {verdict}", _marked(draft.text, draft.findings)
    if story.ledger:
        yield "Ledger", table(("Step", "Model", "In", "Cache w/r", "Out", "Cost"), map(_call, story.ledger))
    if named := [row for row in story.ledger if row.request_id]:
        # Apart from the ledger, whose columns would fold an id that is there to be copied.
        yield "Request ids", table(("Call", "Step", "Id"), ((r.number, r.step, r.request_id) for r in named))


def _call(row: LedgerRow) -> tuple[object, ...]:
    if (used := row.usage) is None:
        return row.step, row.model, None, row.state, None, f"${row.cost_usd:f}"
    cache = f"{used.cache_write_5m + used.cache_write_1h}/{used.cache_read}"
    return row.step, row.model, used.input, cache, used.output, f"${row.cost_usd:f}"


def _ending(story: Story, more_commands: Sequence[str]) -> Iterator[Section]:
    if story.earlier_reply:
        yield "Replied before it was reopened", plain(story.earlier_reply)
    if story.reply:
        yield "Reply", plain(story.reply)
    if story.preview and (text := story.preview.reply or story.preview.detail):
        yield "What a real job would say", plain(text)
    if not (entry := story.escalation):
        return
    if entry.draft and entry.draft != entry.template:
        yield "Best draft", _marked(entry.draft, entry.findings)
    if entry.template:
        yield "Template", plain(entry.template)
    commands = (
        f"{action} {shlex.quote(story.id)}{_flags(action, entry, story.revision)}" for action in entry.actions
    )
    yield "You can", plain("\n".join(f"makegood escalations {one}" for one in (*commands, *more_commands)))


def _flags(action: Action, entry: Escalation, revision: int) -> str:
    match action:
        case Action.APPROVE:
            as_reckoned = entry.amount and entry.reason not in (
                Reason.EXCEEDS_BALANCE,
                Reason.OVER_DAILY_LIMIT,
            )
            return f" --amount {f'{entry.amount:f}' if as_reckoned else 'N'} --revision {revision}"
        case Action.RETRY if entry.reason is Reason.COST_CAP:
            return " --cost-cap-usd N"
        case Action.SEND:
            return " --template" if entry.template else " --text T"
        case Action.PAID:
            return " --refund-id ID --note 'how you know'"
        case Action.NOT_PAID:
            return " --note 'how you know'"
    return ""


def _marked(text: str, findings: tuple[Finding, ...]) -> RenderableType:
    pieces = (plain(piece, "bold red" if faulty else "") for piece, faulty in marked(text, findings))
    notes = (plain(f"✗ {finding.check}: {finding.message}", "red") for finding in findings)
    return Group(Text.assemble(*pieces), *notes)
