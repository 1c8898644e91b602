"""Keeping typed text without doing anything else, and throwing it away."""

from fastapi import Request, Response

from makegood.web.console import forms
from makegood.web.console.access import Reviewer
from makegood.web.console.forms import SignedForm
from makegood.web.console.pages import console_router, redirect

router = console_router()


@router.post("/typed")
def keep_or_discard(request: Request, form: SignedForm, reviewer: Reviewer) -> Response:
    forms.keep(
        request, form, reviewer, without=form.fields.getlist("unplaced") if form.section == "discard" else ()
    )
    return redirect(request, form.page or "/")
