"""One action on many cases: first what it would do, then what it did."""

from contextlib import suppress

from fastapi import HTTPException, Request, Response

from makegood.domain.base import Frozen, changed, digest
from makegood.domain.errors import ActionRefused, StoreUnavailable
from makegood.domain.escalations import Action
from makegood.operations.review import holds
from makegood.operations.review.bulk import Bulk, BulkResult, Selected, entries_of, perform_all
from makegood.operations.review.bulk_progress import progress_of
from makegood.web.console import forms
from makegood.web.console.access import Reviewer
from makegood.web.console.forms import Form, Submission
from makegood.web.console.pages import console_router, link, redirect, render
from makegood.web.requests import TheService, validated

router = console_router()


class _Selection(Frozen):
    """Kept on the server, since 200 ids do not fit in an address. `outcome` is there once it is done."""

    bulk: Bulk
    list_page: str
    outcome: BulkResult | None = None


@router.post("/select")
def select(request: Request, form: Form, reviewer: Reviewer, service: TheService) -> Response:
    ticked = [value.partition(":") for value in form.fields.getlist("case")]
    if not ticked:
        raise ActionRefused("select some cases first")
    cases = [{"id": job_id, "revision": revision} for revision, _, job_id in ticked]
    bulk = validated(Bulk, {"action": form.section, "cases": cases})
    selection, name = (
        _Selection(bulk=bulk, list_page=form.page or "/"),
        digest(form.token, form.section, cases),
    )
    if isinstance(bulk.action, Action):
        _save(request, name, reviewer, selection)
        return redirect(request, link("/bulk", id=name))
    outcome = perform_all(service, reviewer, bulk)
    if any(result.refused for result in outcome.results):
        return _finished(request, form, name, reviewer, changed(selection, outcome=outcome))
    past = "taken" if bulk.action == "take" else "released"
    return redirect(request, selection.list_page, f"{len(outcome.results)} {past}.")


@router.get("/bulk")
def bulk_page(request: Request, id: str, reviewer: Reviewer, service: TheService) -> Response:
    selection, held = _load(request, id, reviewer), holds.current(service)
    if selection.outcome is None:
        outcome = perform_all(service, reviewer, changed(selection.bulk, preview=True))
        entries = entries_of(service, outcome)
        return _page(request, selection, outcome, holds=held, seal=_seal(outcome), entries=entries)
    progress = progress_of(service, selection.outcome)
    under_way = not all(job.status.at_rest for job in progress.jobs.values())
    state = digest(progress.model_dump(mode="json"), [hold.cause for hold in held])
    return _page(
        request, selection, selection.outcome, holds=held, progress=progress, watched=state, follows=under_way
    )


@router.post("/bulk")
def confirm(request: Request, id: str, form: Form, reviewer: Reviewer, service: TheService) -> Response:
    selection = _load(request, id, reviewer)
    if selection.outcome:
        raise ActionRefused("this was done already, so nothing was done twice")
    preview = perform_all(service, reviewer, changed(selection.bulk, preview=True))
    if _seal(preview) != form.shown:
        raise ActionRefused("nothing was done, since some of these cases have changed; look again")
    ready = [Selected(id=one.id, revision=one.revision) for one in preview.results if not one.refused]
    terms = {name: text for name in ("note", "cost_cap_usd") if (text := form.get(name))}
    outcome = perform_all(
        service, reviewer, validated(Bulk, {"action": form.section, "cases": ready} | terms)
    )
    if all(one.refused and not one.unsure for one in outcome.results):
        raise ActionRefused(f"nothing was done: {outcome.results[0].refused}")
    results = (*outcome.results, *(one for one in preview.results if one.refused))
    return _finished(
        request, form, id, reviewer, changed(selection, outcome=changed(outcome, results=results))
    )


def _finished(
    request: Request, form: Submission, name: str, reviewer: str, selection: _Selection
) -> Response:
    assert selection.outcome
    with suppress(StoreUnavailable):
        if not selection.outcome.interrupted:
            _save(request, name, reviewer, selection)
            forms.keep(request, form, reviewer, without=[f"{form.section}."])
            return redirect(request, link("/bulk", id=name))
    # Only this answer can say which were done.
    return _page(request, selection, selection.outcome, 503)


def _page(
    request: Request, selection: _Selection, outcome: BulkResult, status: int = 200, **more: object
) -> Response:
    context = {"holds": (), "progress": None, "seal": None, "list_page": selection.list_page} | more
    return render(request, "bulk.html", status, action=selection.bulk.action, outcome=outcome, **context)


def _seal(preview: BulkResult) -> str:
    return digest(
        [(one.id, one.forecast.seal, one.forecast.tomorrow) for one in preview.results if one.forecast]
    )


def _save(request: Request, name: str, reviewer: str, selection: _Selection) -> None:
    # A forecast can quote a reply, which erasure would not find here.
    text = selection.model_dump_json(exclude={"outcome": {"results": {"__all__": {"forecast"}}}})
    forms.store_of(request).put(f"bulk:{name}", reviewer, text)


def _load(request: Request, name: str, reviewer: str) -> _Selection:
    if not (text := forms.store_of(request).get(f"bulk:{name}", reviewer)):
        raise HTTPException(404, "this selection is no longer kept; select the cases again")
    return _Selection.model_validate_json(text)
