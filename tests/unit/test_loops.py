import runpy
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from email.utils import format_datetime
from pathlib import Path

import anthropic
import pytest

from makegood.domain.drafts import Draft
from makegood.domain.findings import Finding
from makegood.gateways.errors import retry_after
from makegood.loop.backoff import backoff
from makegood.loop.refining import Checker, refine
from makegood.loop.stop import Standing, Stop, Stopped, StopPolicy, StopReason
from makegood.sandbox.model import StandInModel, says


def refusing(letters, asked=None, basis=""):
    """A checker that finds fault with each of these letters."""

    def check(text):
        (asked if asked is not None else []).append(text)
        return [Finding(check=letter, message=f"no {letter}") for letter in letters if letter in text]

    return Checker(letters, check, basis)


def writing(*texts):
    return lambda earlier: Draft(text=texts[len(earlier)])


def test_the_loop_stops_at_the_first_pass():
    refined = refine(writing("x", "ok", "better"), [refusing("x")], StopPolicy())

    assert (refined.passed, refined.best.text, len(refined.drafts)) == (True, "ok", 2)


def test_a_weaker_checker_is_never_asked_about_a_draft_that_a_stronger_refused():
    asked = []

    refine(writing("x", "ok"), [refusing("x"), refusing("z", asked)], StopPolicy())
    assert asked == ["ok"]


def test_the_best_draft_got_furthest_with_the_fewest_findings():
    refined = refine(writing("yz", "z", "x"), [refusing("x"), refusing("yz")], StopPolicy())

    assert (refined.stop.reason, refined.best.text) == ("max_rounds", "z")


@pytest.mark.parametrize(("texts", "made"), [(("x a", "x  A", "ok"), 2), (("x1", "y2", "x3", "ok"), 3)])
def test_drafts_that_go_in_circles_stop_early(texts, made):
    refined = refine(writing(*texts), [refusing("xy")], StopPolicy(max_rounds=9))

    assert (refined.stop.reason, len(refined.drafts)) == ("no_progress", made)


@pytest.mark.parametrize(("basis", "asked_again"), [("same", []), ("changed", ["ok"])])
def test_a_verdict_holds_only_for_what_it_judged(basis, asked_again):
    saved = refine(writing("ok"), [refusing("x", basis="same")], StopPolicy()).drafts
    asked = []

    assert refine(writing(), [refusing("x", asked, basis)], StopPolicy(), drafts=saved).passed
    assert asked == asked_again


def test_a_verdict_does_not_carry_over_to_an_edited_text():
    [passed] = refine(writing("ok"), [refusing("x")], StopPolicy()).drafts
    edited = Draft(text="x", verdicts=passed.verdicts)

    assert not refine(writing(), [refusing("x")], StopPolicy(max_rounds=1), drafts=(edited,)).passed


def test_a_draft_that_could_not_be_judged_is_no_pass():
    def broke(text):
        raise Stopped(Stop(StopReason.COST_CAP))

    refined = refine(writing("ok"), [refusing("x"), Checker("judge", broke)], StopPolicy())
    assert (refined.passed, refined.stop.reason, refined.best.text) == (False, "cost_cap", "ok")


@pytest.mark.parametrize(
    ("standing", "reason"),
    [
        (Standing(finished=True, rounds=3), "finished"),
        (Standing(handover="why"), "needs_human"),
        (Standing(fault="why"), "model_error"),
        (Standing(steps=10), "max_steps"),
        (Standing(rounds=3), "max_rounds"),
        (Standing(spent_usd=Decimal("0.04"), next_call_usd=Decimal("0.04")), "cost_cap"),
        (Standing(spent_usd=Decimal("0.01"), next_call_usd=Decimal("0.04"), steps=9, rounds=2), None),
        (Standing(tokens=101), "token_cap"),
        (Standing(seconds=60), "time_limit"),
    ],
)
def test_the_stop_policy_gives_a_typed_reason(standing, reason):
    stop = StopPolicy(cost_cap_usd=Decimal("0.05"), max_tokens=100, max_seconds=60).ask(standing)

    assert (stop and stop.reason) == reason


def test_backoff_doubles_up_to_its_ceiling_and_jitters_down_to_nothing():
    assert [backoff(n, base=1, ceiling=10, draw=lambda: 1) for n in (1, 2, 3, 4, 5, 9999)] == [
        1,
        2,
        4,
        8,
        10,
        10,
    ]
    assert backoff(5, base=1, ceiling=10, draw=lambda: 0) == 0
    assert backoff(1, base=1, ceiling=10, retry_after=30, draw=lambda: 0) == 30


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "7"}, 7),
        ({"retry-after": "7", "retry-after-ms": "1500"}, 1.5),
        ({"retry-after": "Thu, 01 Jan 1970 00:00:00 GMT"}, 0),
        ({"retry-after": "1e300"}, 86400),
        *[({"retry-after": junk}, 0) for junk in ("soon", "nan", "-5", "")],
    ],
)
def test_retry_after_is_read_in_each_of_its_forms(headers, seconds):
    assert retry_after(headers) == seconds


def test_retry_after_may_be_a_date():
    assert (
        3000 < retry_after({"retry-after": format_datetime(datetime.now(UTC) + timedelta(hours=1))}) <= 3600
    )


def test_the_sql_example_rejects_400_and_passes_320():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "refine_sql.py"))
    wrong = "SELECT SUM(amount) FROM orders"
    with StandInModel() as model:
        model.script("writer", says(wrong), says(f"{wrong} WHERE status = 'paid'"))
        refined = example["solve"](anthropic.Anthropic(api_key="test", base_url=model.url))

    [finding] = refined.drafts[0].findings
    assert (finding.found, finding.expected, refined.passed, len(refined.drafts)) == ("400", "320", True, 2)
    assert finding.message in str(model.calls[1].request)
    assert example["verify"]("DROP TABLE orders")[0].check == "runs"
