from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal

from hypothesis import event, given, settings
from hypothesis import strategies as st

from makegood.domain.book import Book
from makegood.domain.decisions import Approval, Ruling
from makegood.domain.money import from_minor
from makegood.domain.orders import Order
from support.cases import ask, claim, refund
from support.orders import delivered, dinner, line

ITEM_REASONS = ("missing_items", "wrong_items", "damaged", "returned")


@st.composite
def orders(draw):
    currency = draw(st.sampled_from(["USD", "JPY", "KWD"]))
    rows = draw(
        st.lists(
            st.tuples(st.sampled_from("abc"), st.integers(0, 900), st.integers(1, 3)), min_size=1, max_size=4
        )
    )
    subtotal = sum(price * count for _, price, count in rows)
    discount, tax, fee = (
        draw(st.integers(0, subtotal)),
        draw(st.integers(0, 200)) * bool(subtotal),
        draw(st.integers(0, 300)),
    )
    sums = {
        "discount": discount,
        "tax": tax,
        "delivery_fee": fee,
        "total_paid": subtotal - discount + tax + fee,
    }
    return dinner(
        currency=currency,
        items=[line(name, from_minor(price, currency), count) for name, price, count in rows],
        **{name: from_minor(minor, currency) for name, minor in sums.items()},
    )


@settings(max_examples=200)
@given(orders(), st.data())
def test_no_sequence_of_claims_pays_a_unit_twice_or_more_than_was_paid(order, data):
    """Reviewers approve all that they are offered, staff refund by hand, and refunds hang and fail."""
    ordered = Counter()
    for row in order["items"]:
        ordered[row["id"]] += row["quantity"]
    units = st.dictionaries(st.sampled_from(sorted(ordered)), st.integers(1, 2), min_size=1, max_size=2)
    of_items = st.builds(lambda reason, some: claim(reason, **some), st.sampled_from(ITEM_REASONS), units)
    of_order = st.sampled_from(["late", "late", "goodwill", "not_delivered"]).map(claim)
    refunds = order["refunds"] = []

    def live():
        return [made for made in refunds if made["status"] != "failed"]

    for number in range(data.draw(st.integers(2, 10))):
        left = order["total_paid"] - sum(made["amount"] for made in live())
        some = from_minor(data.draw(st.integers(1, 300)), order["currency"])
        happening = data.draw(st.sampled_from(["claim"] * 6 + ["by hand", "settle"]))
        if happening == "by hand" and some <= left:
            refunds.append(refund(some, refund_id=f"hand_{number}"))
        elif happening == "settle" and live():
            data.draw(st.sampled_from(live()))["status"] = data.draw(st.sampled_from(["succeeded", "failed"]))
        else:
            claims = data.draw(
                st.lists(of_items | of_order, min_size=1, max_size=2, unique_by=lambda c: c["reason"])
            )
            case = {"delivery": delivered(data.draw(st.sampled_from([0, 35, 70]))), "amount": some}
            decision = ask(order, *claims, **case)
            if decision.ruling is Ruling.ESCALATE and decision.amount:
                read = Order.model_validate(order)
                seal = Book().merging(read.refunds, datetime.now(UTC)).seal(read)
                decision = ask(
                    order, *claims, approval=Approval(amount=decision.amount, seal=seal, by="r"), **case
                )
            event(decision.ruling)
            if decision.ruling is Ruling.PAY:
                assert decision.amount == sum(row.amount or 0 for row in decision.reckoning) > 0
                parts = decision.breakdown
                assert sum(one.amount for one in parts.lines) == decision.amount >= parts.tax + parts.delivery
                assert parts.delivery <= order["delivery_fee"]
                covered = [paid.model_dump() for paid in decision.claims]
                status = data.draw(st.sampled_from(["succeeded"] * 3 + ["pending"]))
                refunds.append(refund(decision.amount, *covered, status=status, refund_id=f"re_{number}"))

        paid_units = Counter()
        for item in (item for made in live() for paid in made["claims"] or () for item in paid["items"]):
            paid_units[item["id"]] += item["quantity"]
        assert paid_units <= ordered
        assert sum((made["amount"] for made in live()), Decimal(0)) <= order["total_paid"]
