import pytest

from makegood.domain.money import show


def table(*cells):
    return "Order\tReason\tAmount\n" + "".join(f"A-{n}\tgoodwill\t{cell}\n" for n, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cell", "default", "paid"),
    [
        ("6,95", "EUR", "6.95 EUR"),
        ("1.234,5", "EUR", "1234.50 EUR"),
        ("1\u202f234,50 €", "EUR", "1234.50 EUR"),
        ("12,- €", "EUR", "12.00 EUR"),
        ("CHF 1’234.50", "CHF", "1234.50 CHF"),
        ("$1,234.50", "CAD", "1234.50 CAD"),
        ("$.50", "USD", "0.50 USD"),
        ("US$5", "CAD", "5.00 USD"),
        ("Rs.50", "INR", "50.00 INR"),
        ("₹1,23,456", "INR", "123456.00 INR"),
        ("๑๒๐ บาท", "THB", "120.00 THB"),
        ("150 руб.", "RUB", "150.00 RUB"),
        ("￥1,234", "JPY", "1234 JPY"),
        ("0,125", "KWD", "0.125 KWD"),
    ],
)
def test_an_amount_is_read_as_people_write_it(jobs, cell, default, paid):
    (job,) = jobs(table(cell), currency=default)

    assert show(job.amount, job.currency) == paid


@pytest.mark.parametrize(
    ("cells", "hints", "paid"),
    [
        (["1,234", "6.95"], {"currency": "USD"}, "1234.00"),
        (["1.234", "6,95"], {"currency": "EUR"}, "1234.00"),
        (["1.234", "6.5"], {"currency": "KWD"}, "1.234"),
        (["1,234"], {"currency": "USD", "decimal": "."}, "1234.00"),
        (["1,500"], {"currency": "EUR", "decimal": ","}, "1.50"),
    ],
)
def test_three_digits_after_a_mark_are_decided_by_the_column_or_the_user(jobs, cells, hints, paid):
    assert str(jobs(table(*cells), **hints)[0].amount) == paid


@pytest.mark.parametrize(
    ("cells", "told"),
    [
        (["1,234"], 'row 2: column "Amount": "1,234" could be 1234 or 1.234'),
        (["1.500", "6.95"], "could be 1500 or 1.5"),
        (["1,234", "6.95", "6,95"], "--decimal"),
        *[([cell], "negative") for cell in ("-5", "(5.00)", "5.00-", "−$5", "$-5", "$ (5)")],
        *[
            ([cell], "not an amount")
            for cell in ("1,2,3", "5 5", "5k", "10%", "5-10", "about 5", "1/2", "5²")
        ],
        (["1.2E+03"], "scientific notation"),
        (["6.9549"], "USD has 2 decimals"),
        (["0"], "above zero"),
        (["¥5"], "does not fit --currency USD"),
        (["€5 USD"], "both in € and in USD"),
        (["9" * 30], "below"),
    ],
)
def test_an_amount_that_is_unclear_or_cannot_be_paid_is_a_bad_row(problem, cells, told):
    assert told in problem(table(*cells), currency="USD")


def test_an_amount_must_fit_the_stated_decimal_mark(problem):
    assert "does not fit --decimal" in problem(table("6,95"), currency="EUR", decimal=".")


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("Order,Amount\nA-1,5", "has no currency"),
        ("Order,Amount\nA-1,$5", "could be USD or CAD"),
        ("Order,Amount,Currency\nA-1,€5,USD", "both in € and in USD"),
        ("Order,Amount in EUR,Currency\nA-1,5,USD", "both in USD and in EUR"),
        ("Order,Amount,Currency\nA-1,5,bucks", 'column "Currency": "bucks" is not a currency'),
    ],
)
def test_a_currency_is_never_guessed(problem, content, told):
    assert told in problem(content, reason="goodwill")
