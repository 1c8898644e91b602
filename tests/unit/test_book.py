from datetime import UTC, datetime

from makegood.domain.book import Book, Entry, reference_stem
from makegood.domain.orders import Order, ShopRefund
from support.orders import dinner

NOW = datetime.now(UTC)
ORDER = Order.model_validate(dinner())
INTENDED = Book().adding(Entry(amount=120, status="intended", reference="mg_1", noted_at=NOW))


def read(book, *refunds):
    defaults = {"id": "re_1", "amount": "120", "status": "succeeded"}
    return book.merging([ShopRefund(**defaults | refund) for refund in refunds], NOW)


def test_an_intent_holds_its_share_and_becomes_the_refund_with_its_reference():
    book = read(INTENDED, {"reference": "mg_1"})

    assert [(entry.status, entry.refund_id) for entry in book.entries] == [("succeeded", "re_1")]
    assert INTENDED.left(ORDER) == book.left(ORDER) == 15000


def test_a_stale_read_neither_removes_a_refund_nor_makes_it_pending_again():
    book = read(Book(), {})

    assert read(book) == read(book, {"status": "pending"}) == book


def test_a_refund_that_fails_after_succeeding_frees_its_share():
    assert read(read(Book(), {}), {"status": "failed"}).left(ORDER) == 27000


def test_two_refunds_under_one_reference_both_count():
    assert read(INTENDED, {"reference": "mg_1"}, {"id": "re_2", "reference": "mg_1"}).left(ORDER) == 3000


def test_a_refund_with_no_reference_counts_twice_until_the_shop_names_it():
    book = read(INTENDED, {})

    assert (book.left(ORDER), book.naming("mg_1", "re_1").left(ORDER)) == (3000, 15000)


def test_a_reference_depends_on_job_and_order_alone():
    # Pinned: were it to change, a job sent again after an upgrade would not know its own refund.
    assert reference_stem("ticket-81", "A-1002") == "mg_cedd25175a590a041147960e3d45b75a_"
    assert reference_stem("a", "bc") != reference_stem("ab", "c")


def test_one_read_cannot_turn_a_failed_refund_into_a_paid_one():
    revived = read(read(Book(), {"status": "failed"}), {})

    assert (revived.left(ORDER), revived.has_succeeded("re_1")) == (15000, False)
    assert read(revived, {}).has_succeeded("re_1")
