"""How a form is read, and how what was typed into it is kept. templates/forms.html renders it.

A page is one form, so any button sends all that is typed on it. A field is named `section.field`, and the
button that was pressed names a section. The text is stored before anything is done, and only a section that
succeeds is cleared. The answer is always a redirect, so neither a reload nor Back repeats anything.
"""

import hmac
import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Annotated
from urllib.parse import parse_qs, parse_qsl, urlsplit

from fastapi import Depends, HTTPException, Request, Response
from pydantic import Field
from starlette.datastructures import ImmutableMultiDict

from makegood.domain.base import Frozen, digest
from makegood.store.review.typed import TypedStore, scope_of_case
from makegood.web.console import access
from makegood.web.console.access import Reviewer
from makegood.web.requests import MAX_JOB_BYTES, read_body

# Never another host's address, however a browser would read it.
_OWN_PAGE = re.compile(r"/[a-z]*(\?[!-~]*)?")
_SECTION = re.compile(r"[\w-]*", re.ASCII)
_MOST_FIELDS = 2000
# Names the last forms that were answered with a page and no redirect. A reload would send them again.
_SPENT_COOKIE = "makegood_spent"
_MOST_SPENT = 10


class OutOfDate(Exception):
    """The form is from an earlier login, or was sent before."""


def own_page(address: str) -> str | None:
    return address if _OWN_PAGE.fullmatch(address) else None


def scope_of(page: str) -> str:
    """Whose typed text it is: a case's, or else the page's."""
    parts = urlsplit(page)
    job_id = parse_qs(parts.query).get("id", [""])[-1]
    return scope_of_case(job_id) if parts.path == "/case" else f"page:{parts.path}"


def mark_of(text: str) -> str:
    """Tells whether a field still holds the text that it was given."""
    return digest(text.strip())[:8]


@dataclass(frozen=True)
class Submission:
    fields: ImmutableMultiDict[str, str]
    from_our_page: bool

    @classmethod
    async def of(cls, request: Request) -> "Submission":
        body = await read_body(request, MAX_JOB_BYTES)
        try:
            pairs = parse_qsl(body.decode(), keep_blank_values=True, max_num_fields=_MOST_FIELDS)
        except ValueError:
            raise HTTPException(400, "the form cannot be read") from None
        # Browsers send a line break as two characters, which would shift the findings' places.
        fields = ImmutableMultiDict([(name, value.replace("\r\n", "\n")) for name, value in pairs])
        return cls(fields, request.headers.get("sec-fetch-site", "same-origin") in ("same-origin", "none"))

    @property
    def section(self) -> str:
        name = self.fields.get("do", "").partition(":")[0]
        return name if _SECTION.fullmatch(name) else ""

    @property
    def shown(self) -> str:
        """What the button carried beside its section, such as a digest of what it said it would do."""
        return self.fields.get("do", "").partition(":")[2]

    @property
    def page(self) -> str | None:
        return own_page(self.fields.get("page", "")) if self.from_our_page else None

    @property
    def token(self) -> str:
        return self.fields.get("token", "")[:32]

    @property
    def typed(self) -> dict[str, str]:
        """The fields that differ from what the page put in them."""
        return {
            name: text
            for name, text in self.fields.items()
            if "." in name and not name.startswith("was:")
            if mark_of(text) != self.fields.get(f"was:{name}", mark_of(""))
        }

    def get(self, name: str) -> str:
        """A field of the section whose button was pressed."""
        return self.fields.get(f"{self.section}.{name}", "").strip()

    def require_signed(self, secret: str) -> None:
        if not (secret and self.from_our_page):
            raise HTTPException(403, "this form is out of date, so nothing was done; reload its page")
        if not hmac.compare_digest(self.fields.get("csrf", "").encode(), access.csrf_token(secret).encode()):
            raise OutOfDate


class Kept(Frozen):
    """A reviewer's text on one page. `section` and `token` are those of the last form that came from it."""

    texts: dict[str, str] = Field(default_factory=dict)
    section: str = ""
    token: str = ""


def store_of(request: Request) -> TypedStore:
    return TypedStore(request.app.state.service.connection)


def kept_on(request: Request, page: str, reviewer: str) -> Kept:
    text = store_of(request).get(scope_of(page), reviewer)
    return Kept.model_validate_json(text) if text else Kept()


def keep(request: Request, form: Submission, reviewer: str, *, without: Iterable[str] | None = None) -> None:
    """Store what is typed. `without` are the fields to forget, once their section is done with."""
    if not form.page:
        return
    # Another tab may have kept a field that this one lacks.
    earlier = kept_on(request, form.page, reviewer).texts
    texts = {name: text for name, text in earlier.items() if name not in form.fields} | form.typed
    gone = tuple(without or ())
    kept = Kept(
        texts={name: text for name, text in texts.items() if not name.startswith(gone)},
        section=form.section if without is None else "",
        token=form.token,
    )
    store_of(request).put(scope_of(form.page), reviewer, kept.model_dump_json())


def note_spent(request: Request, response: Response, form: Submission) -> None:
    if not form.token:
        return
    spent = [*access.cookie(request, _SPENT_COOKIE).split("-"), digest(form.token)[:12]]
    access.set_cookie(request, response, _SPENT_COOKIE, "-".join(filter(None, spent[-_MOST_SPENT:])))


def _signed(request: Request, _: Reviewer) -> Submission:
    form: Submission = request.state.form
    form.require_signed(access.cookie(request, access.SESSION_COOKIE))
    return form


# For a request that changes nothing, such as the check of a text as it is typed.
SignedForm = Annotated[Submission, Depends(_signed)]


def _kept_first(request: Request, form: SignedForm, reviewer: Reviewer) -> Submission:
    if form.token and digest(form.token)[:12] in access.cookie(request, _SPENT_COOKIE).split("-"):
        raise OutOfDate
    keep(request, form, reviewer)
    return form


Form = Annotated[Submission, Depends(_kept_first)]


@dataclass
class PageForm:
    """What templates/forms.html renders a page's form from."""

    page: str
    kept: Kept
    token: str = field(default_factory=lambda: secrets.token_hex(8))
    _placed: set[str] = field(default_factory=set)

    @property
    def scope(self) -> str:
        return scope_of(self.page)

    def text(self, name: str, default: str = "") -> str:
        return self.kept.texts.get(name, default)

    def place(self, name: str, default: str = "") -> str:
        """The same, for the field that shows it. That also stands for the fields below its name."""
        self._placed.add(name)
        return self.text(name, default)

    def has_text(self, section: str) -> bool:
        return any(name.startswith(f"{section}.") for name in self.kept.texts)

    @property
    def unplaced(self) -> dict[str, str]:
        """Text whose field the page no longer has."""
        return {
            name: text
            for name, text in self.kept.texts.items()
            if text.strip() and ".".join(name.split(".")[:2]) not in self._placed
        }


def page_of(request: Request) -> str:
    return f"{request.url.path}?{request.url.query}".rstrip("?")


def page_form(request: Request, reviewer: Reviewer) -> PageForm:
    if not hasattr(request.state, "page_form"):
        page = page_of(request)
        request.state.page_form = PageForm(page, kept_on(request, page, reviewer))
    found: PageForm = request.state.page_form
    return found


ThePageForm = Annotated[PageForm, Depends(page_form)]
