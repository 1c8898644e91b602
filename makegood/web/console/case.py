"""A case's page, its actions, and the check of a text as it is typed."""

import shlex
from contextlib import suppress

from fastapi import Request, Response

from makegood.domain.base import changed, digest
from makegood.domain.errors import ActionRefused, InvalidInput
from makegood.domain.escalations import Action, MoneyMoved
from makegood.operations.review import actions, cases, conversation
from makegood.operations.review.actions import Handling, Terms
from makegood.operations.review.forecast import MAY_PAY
from makegood.operations.review.objections import TextRefused
from makegood.operations.review.open_case import NotEscalated
from makegood.operations.service import Service
from makegood.store.jobs.records import Record
from makegood.web.console import words
from makegood.web.console.access import Reviewer
from makegood.web.console.forms import Form, Kept, PageForm, SignedForm, Submission, ThePageForm
from makegood.web.console.offers import Offers, Plan
from makegood.web.console.pages import back, console_router, done, link, render
from makegood.web.requests import TheService, validated

# The sections of the page that are another way to one of the actions.
_VARIANTS: dict[str, tuple[Action | Handling, dict[str, bool]]] = {
    "amount": (Action.APPROVE, {}),
    "referral": (Action.APPROVE, {}),
    "template": (Action.SEND, {"template": True}),
    "take-over": (Handling.TAKE, {"over": True}),
}

router = console_router()


# The id is in the query, since a browser would resolve one like ".." in a path.
@router.get("/case")
def case_page(
    request: Request, id: str, reviewer: Reviewer, service: TheService, form: ThePageForm, queue: str = ""
) -> Response:
    """`queue` is the query of the list that the reviewer came from."""
    case, offers = cases.read(service, id), None
    with suppress(ActionRefused):
        offers = Offers(service, id, reviewer, case.revision, form)
    at_rest, record = case.status.at_rest, service.jobs.get(id)
    state = (
        [case.revision, len(case.events)] if at_rest else case.waiting_for,
        case.assignment and case.assignment.reviewer,
        case.changes_since_read,
        case.webhook,
        case.mailing and case.mailing.state,
        [(turn.job_id, bool(turn.reply)) for turn in case.conversation],
        [hold.cause for hold in case.holds],
    )
    return render(
        request,
        "case.html",
        case=case,
        offers=offers,
        can_reopen=conversation.can_reopen(record),
        withdrawal=_withdrawal(case, record),
        mailings={turn.job_id: cases.mailing(service, turn.job_id) for turn in case.conversation},
        queue=queue,
        now=service.queue.now(),
        overdue_after=request.app.state.settings.overdue_after,
        watched=digest(state),
        follows=not case.escalation and (not at_rest or _is_on_its_way(case)),
    )


@router.post("/case")
def act(request: Request, id: str, form: Form, reviewer: Reviewer, service: TheService) -> Response:
    action, terms = _asked(form)
    if form.section == "referral" and (referral := service.roles.referrals([id]).get(id)):
        terms = changed(terms, amount=referral.amount)
    if action is Handling.REOPEN:
        opened = conversation.reopen(service, id, reviewer, terms.note)
        return done(request, form, words.DONE[action], link("/case", id=opened))
    try:
        if (seal := _seal(service, id, reviewer, form, action, terms)) and seal != form.shown:
            if not form.shown:
                # The page now shows the sum as it was understood, on the button that acts on it.
                return back(request, form)
            raise ActionRefused(
                "nothing was done, since this would no longer do what the button said; look again"
            )
        actions.perform(service, id, reviewer, action, terms)
    except TextRefused:
        raise ActionRefused("not sent: mend what the checks found, or say why it can go as it is") from None
    except NotEscalated:
        raise ActionRefused(
            "nothing was done: the case has left the queue, and the timeline says how"
        ) from None
    referred = action is Action.APPROVE and service.roles.referrals([id])
    return done(
        request, form, words.REFERRED if referred else words.DONE[action], form.page or link("/case", id=id)
    )


@router.post("/check")
def check(request: Request, id: str, form: SignedForm, reviewer: Reviewer, service: TheService) -> Response:
    typed = _as_typed(form)
    try:
        editor = Offers(service, id, reviewer, None, typed).editor(form.section)
    except (ActionRefused, InvalidInput):
        # Its own form may have overtaken it. A refusal would be shown on the next page, as if of that form.
        return Response(status_code=409)
    return render(request, "check.html", editor=editor, form=typed)


def _withdrawal(case: cases.Case, record: Record) -> str | None:
    """The command that stops an approval which waits and has sent nothing."""
    progress, waits = record.progress, not case.status.at_rest and (case.waiting_for or case.holds)
    if not (waits and progress.approval and progress.money_moved is MoneyMoved.NO) or progress.cancelling:
        return None
    return f"makegood jobs cancel {'-- ' * case.id.startswith('-')}{shlex.quote(case.id)}"


def _is_on_its_way(case: cases.Case) -> bool:
    return case.webhook == "pending" or bool(case.mailing and case.mailing.state == "waiting")


def _as_typed(form: Submission) -> PageForm:
    return PageForm(form.page or "/", Kept(texts=dict(form.fields)))


def _seal(
    service: Service, job_id: str, reviewer: str, form: Submission, action: Action | Handling, terms: Terms
) -> str | None:
    """For an act that involves a sum: what its button must have shown."""
    if action in MAY_PAY:
        return actions.preview(service, job_id, reviewer, action, terms).seal
    if action is Handling.ARRANGE:
        arranging = Offers(service, job_id, reviewer, terms.revision, _as_typed(form)).arranging()
        return Plan(arranging.facts_for(Action.SEND), None).seal
    return None


def _asked(form: Submission) -> tuple[Action | Handling, Terms]:
    action, switches = _VARIANTS.get(form.section) or (actions.BY_NAME.get(form.section), {})
    if action is None:
        raise InvalidInput("there is no such action")
    given: dict[str, object] = {name: text for name in actions.TERMS[action] if (text := form.get(name))}
    # Left empty, these would be taken for the policy's amount and for the template.
    if form.section == "amount" and "amount" not in given:
        raise InvalidInput("type the amount first")
    if "text" in actions.TERMS[action] and not ("text" in given or switches or action is Handling.ARRANGE):
        raise InvalidInput("the message is empty")
    if "override" in actions.TERMS[action]:
        prefix = f"{form.section}.text."
        given["override"] = {
            name.removeprefix(prefix): why for name, why in form.typed.items() if name.startswith(prefix)
        }
    return action, validated(Terms, {**given, **switches, "revision": form.fields.get("revision")})
