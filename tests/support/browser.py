"""A reviewer at a browser, and a table of every form that the console has."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from playwright.sync_api import expect

from makegood.sandbox.faults import Drop
from support.console import PASSWORD, costly
from support.orders import missing

ILL = "The pad thai gave me food poisoning."
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
# Handling a case leaves these in its timeline. Any other line by a reviewer is a decision.
_HANDLING = ("taken", "released", "note")


class Desk:
    """One tab. `errors` are those of the page's script."""

    def __init__(self, page, url):
        self.page, self.url, self.errors = page, url, []
        self.page.on("pageerror", self._note)

    def _note(self, error):
        self.errors.append(error)

    def leave(self):
        self.page.remove_listener("pageerror", self._note)
        self.page.goto("about:blank")
        self.page.context.clear_cookies()

    def visit(self, path):
        self.page.goto(self.url + path)

    def log_in(self, name="support"):
        self.page.get_by_label("Name").fill(name)
        self.page.get_by_label("Password").fill(PASSWORD)
        self.press("Log in")

    def button(self, name):
        """`name` is how its words begin."""
        return self.page.get_by_role("button", name=re.compile("^" + re.escape(name).replace(r"\ ", r"\s")))

    def press(self, name):
        self._await_checks()
        with self.page.expect_navigation():
            self.button(name).click()

    def _await_checks(self):
        expect(self.page.locator(".verdict[aria-busy]")).to_have_count(0)

    def open(self, section):
        self._await_checks()
        if self.page.locator(f"details#{section}:not([open])").count():
            self.page.locator(f"#{section} > summary").click()

    def field(self, name):
        return self.page.locator(f'[name="{name}"]')

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def fits(self):
        return self.page.evaluate("document.documentElement.scrollWidth <= innerWidth && innerWidth") == 360


def decisions(world):
    """All that reviewers have decided or changed, on any page."""
    by_people = [
        event.type
        for record in world.service.jobs.all()
        for event in world.service.jobs.events(record.id)
        if event.by == "support" and event.type not in _HANDLING
    ]
    lessons = ["lesson" for _ in world.service.lessons.all()]
    return [*by_people, *lessons, *(gate.name for gate in world.service.gates.shut())]


def _needs_approval(world):
    costly(world, thread="t-1")


def _ill(world):
    world.run(missing(message=ILL))


def _unwritten(world):
    world.run(missing(cost_cap_usd="0"))


def _unknown(world):
    world.configure(max_retries=0)
    world.shop.fail("refund", Drop())
    world.run(missing())


def _unlisted(world):
    world.configure(max_retries=0)
    world.shop.shows_refunds = False
    world.run(missing())


def _finished(world):
    world.run(missing())


@dataclass(frozen=True)
class Form:
    """`buttons` are pressed in turn; only the last decides. With `bulk`, that button leads to the form."""

    section: str
    prepare: Callable
    texts: dict[str, str]
    buttons: tuple[str, ...]
    path: str = "/case?id=job"
    bulk: str | None = None
    choices: dict[str, str] = field(default_factory=dict)
    decides: bool = True

    def reach(self, desk):
        desk.visit(self.path)
        if self.bulk:
            desk.page.get_by_label("Select job").check()
            desk.press(self.bulk)
        desk.open(self.section)

    def fill(self, desk):
        for name, value in self.choices.items():
            desk.field(f"{self.section}.{name}").select_option(value)
        for name, text in self.texts.items():
            desk.field(f"{self.section}.{name}").fill(text)

    def send(self, desk):
        for name in self.buttons:
            desk.open(self.section)
            desk.press(name)

    def is_kept(self, desk):
        for name, text in self.texts.items():
            expect(desk.field(f"{self.section}.{name}")).to_have_value(text)


_SORRY = "We are sorry to hear about order A-1002. Please get well soon."
FORMS = {
    "approve": Form("approve", _needs_approval, {}, ("Approve 150.00 USD",)),
    "amount": Form("amount", _needs_approval, {"amount": "20,50"}, ("Check the amount", "Approve 20.50 USD")),
    "send": Form("send", _ill, {"text": _SORRY}, ("Send",)),
    "template": Form("template", _unwritten, {}, ("Send this template",)),
    "decline": Form(
        "decline",
        _ill,
        {"text": "We are sorry, but we cannot offer a refund for order A-1002."},
        ("Decline and send",),
    ),
    "retry": Form("retry", _ill, {"note": "Be gentle"}, ("Let the job go on, and pay up to 270.00 THB",)),
    "close": Form("close", _ill, {"note": "By phone"}, ("Close the case",)),
    "paid": Form("paid", _unlisted, {"note": "The provider shows it"}, ("Confirm that it was paid",)),
    "not-paid": Form(
        "not-paid", _unknown, {"note": "None there"}, ("Confirm that it was not paid, and pay",)
    ),
    "ask": Form(
        "ask", _needs_approval, {"text": "Could you tell us more about order B-1000?"}, ("Send the question",)
    ),
    "arrange": Form(
        "arrange",
        _needs_approval,
        {"credit": "15,5"},
        ("Check it", "Record the credit of 15.50 USD"),
        choices={"arranged": "credit"},
    ),
    "refresh": Form("refresh", _needs_approval, {}, ("Refresh",)),
    "reopen": Form("reopen", _finished, {"note": "She called again"}, ("Reopen as a new case",)),
    "note": Form("note", _ill, {"note": "Rang twice"}, ("Add note",), decides=False),
    "bulk approve": Form(
        "approve", _needs_approval, {}, ("Approve 1 case, and pay 150.00",), "/", "Approve…"
    ),
    "bulk retry": Form("retry", _unwritten, {"cost_cap_usd": "0,3"}, ("Retry 1 case",), "/", "Retry…"),
    "bulk send": Form("send", _unwritten, {}, ("Send the template for 1",), "/", "Send template…"),
    "bulk decline": Form("decline", _needs_approval, {}, ("Decline 1 case",), "/", "Decline…"),
    "bulk close": Form("close", _needs_approval, {"note": "Test orders"}, ("Close 1 case",), "/", "Close…"),
    "lesson": Form("new", _finished, {"text": "Thank them first."}, ("Add and turn on",), "/lessons"),
    "pause": Form("pause-payouts", _finished, {}, ("Pause payouts",), "/overview"),
    "policy": Form("try", _finished, {"policy": 'name = "new"'}, ("Try it",), "/policy", decides=False),
}


def forms(fitting):
    """For `parametrize`."""
    chosen = {name: form for name, form in FORMS.items() if fitting(form)}
    return {"argnames": "form", "argvalues": list(chosen.values()), "ids": list(chosen)}
