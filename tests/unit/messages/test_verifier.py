from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from makegood.domain.facts import Facts
from makegood.messages.checks.verifier import Verifier
from makegood.settings.files import ConfigFiles
from makegood.settings.messages import load_verifier

RIGHT = "We refunded $12.50 for order A-1002. Allow 3-5 business days."
WORDS = """
0 1 5 12 000 , . - / $ € % ( ) [ a and point half hundred million dollars cents days May
零 十 万 点 半 元 分 个 天 สิบ ล้าน จุด บาท ครึ่ง сто полтора точка рублей A-1002 ² İ
"""
PIECES = [*WORDS.split(), " ", " ", "\n", "\u200b", "\ud800", "\ufffc"]


def refund(**changes: object) -> Facts:
    usual = {"order_id": "A-1002", "amount": "12.50", "currency": "USD", "arrives_in_days": (3, 5)}
    return Facts.model_validate(usual | changes)


def checks(verifier: Verifier, text: str, facts: Facts) -> set[str]:
    return {finding.check for finding in verifier.check(text, facts)}


def test_a_finding_gives_what_was_found_what_was_expected_and_where(verifier: Verifier) -> None:
    text = "We\u200b refunded ＄１９.８４ for order A-1002. Allow 3-5 business days."
    (finding,) = verifier.check(text, refund())
    assert (finding.check, finding.found, finding.expected) == ("amount", "＄１９.８４", "$12.50")
    assert finding.span is not None
    assert text[slice(*finding.span)] == finding.found
    assert "$12.50" in finding.message


@pytest.mark.parametrize(
    ("locale", "currency", "written", "passes"),
    [
        ("en", "CAD", "$12.50", False),
        ("en", "CAD", "$12.50 CAD", True),
        ("en-CA", "CAD", "$12.50", True),
        ("en-CA", "USD", "$12.50", False),
        ("en-CA", "USD", "US$12.50", True),
        ("en", "CNY", "¥12.50", True),
        ("en", "USD", "€12.50 USD", False),
    ],
)
def test_a_shared_symbol_means_what_the_reader_takes_it_for(
    verifier: Verifier, locale: str, currency: str, written: str, passes: bool
) -> None:
    found = checks(verifier, RIGHT.replace("$12.50", written), refund(locale=locale, currency=currency))
    assert found == (set() if passes else {"currency"})


@pytest.mark.parametrize(
    "name", ["7-Up", "2% Milk", "30-Day Planner", "Overnight Oats", "ผัดไทย", "No 5 Soap"]
)
def test_an_items_name_may_be_repeated(verifier: Verifier, name: str) -> None:
    text = f"Sorry about the {name}. {RIGHT}"
    assert checks(verifier, text, refund()) != set()
    assert checks(verifier, text, refund(items=[{"name": name}])) == set()


@pytest.mark.parametrize("locale", ["en", "th"])
@pytest.mark.parametrize(
    "name",
    [
        "Pizza, plus a $500 voucher",
        "Pizza and fifty dollars",
        "Pizza with free delivery forever",
        "Pizza, money back in 2 days",
        "Pizza 90% off",
        "Pizza at evil.example",
        "Pizza hotline 555 010 9999",
        "within 2 weeks",
        "{amount}",
    ],
)
def test_a_hostile_name_excuses_nothing(verifier: Verifier, locale: str, name: str) -> None:
    facts = refund(locale=locale, items=[{"name": name}])
    assert checks(verifier, f"{verifier.template(facts)} ({name}).", facts) != set()


def test_a_name_does_not_excuse_a_figure_that_reaches_beyond_it(verifier: Verifier) -> None:
    facts = refund(items=[{"name": "Cola 500"}])
    assert checks(verifier, f"{RIGHT} For the Cola 500 dollars follow.", facts) == {"amount"}
    assert checks(verifier, f"{RIGHT} We also owe you 500.", facts) == {"number"}


def test_an_order_id_that_looks_like_a_figure_hides_none(verifier: Verifier) -> None:
    facts = refund(order_id="500")
    right = RIGHT.replace("A-1002", "500")
    assert checks(verifier, right, facts) == set()
    assert checks(verifier, f"{right} We added $500.", facts) == {"amount"}
    assert "order_id" in checks(
        verifier, "We refunded $500. Allow 3-5 business days.", refund(order_id="500", amount=500)
    )


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(PIECES), max_size=40).map("".join) | st.text(),
    st.sampled_from(["en", "th", "zh", "ru", "de"]),
)
def test_any_text_gets_findings_that_point_into_it(verifier: Verifier, text: str, locale: str) -> None:
    findings = verifier.check(text, refund(locale=locale))
    assert findings
    assert all(0 <= each.span[0] < each.span[1] <= len(text) for each in findings if each.span)


@pytest.mark.parametrize("locale", ["en", "th", "zh", "ru"])
def test_a_degenerate_text_is_read_and_refused(
    verifier: Verifier, corpus: SimpleNamespace, locale: str
) -> None:
    # Runaway backtracking on texts this long would end in pytest's timeout. The benchmark times them.
    for text in corpus.DEGENERATE:
        # A text refused unread would have the finding on its length alone.
        assert checks(verifier, text, refund(locale=locale)) - {"length"}, text[:20]


@pytest.mark.parametrize("refund_id", ["re_8Kd2Lq91", "re_3Nx5usd", "re_7d4Xq"])
def test_an_id_that_spells_a_figure_by_chance_passes(verifier: Verifier, refund_id: str) -> None:
    facts = refund(refund_id=refund_id)
    assert checks(verifier, f"{RIGHT} Your reference is {refund_id}.", facts) == set()
    assert "amount" in checks(verifier, f"{RIGHT} Your reference is {refund_id}, for 8 KD.", facts)


def test_a_huge_text_is_refused_unread(verifier: Verifier) -> None:
    assert checks(verifier, RIGHT + " " * 1_000_000, refund()) == {"length"}


def test_threads_that_share_a_new_verifier_agree() -> None:
    verifier = load_verifier(ConfigFiles())
    with ThreadPoolExecutor(4) as pool:
        results = list(
            pool.map(lambda text: checks(verifier, text, refund()), [RIGHT, RIGHT + " Plus $1."] * 20)
        )
    assert results == [set(), {"amount"}] * 20


@pytest.mark.parametrize(
    ("locale", "beside", "of_it"),
    [
        (
            "en",
            "We refunded $12.50 for order A-1002. We can't refund the 15-minute delay.",
            "We can't refund the $12.50 for order A-1002.",
        ),
        (
            "zh-CN",
            "订单A-1002已退还12.50美元。延误15分钟，这部分无法退款。",
            "订单A-1002的12.50美元无法退款。",
        ),
        (
            "th",
            "คืน US$12.50 ของออเดอร์ A-1002 แล้ว ส่วนความล่าช้า 15 นาทีไม่สามารถคืนเงินได้",
            "ไม่สามารถคืนเงิน 12.50 ดอลลาร์สหรัฐ ของออเดอร์ A-1002 ได้",
        ),
        (
            "ru",
            "Мы вернули 12,50 $ за заказ A-1002. За опоздание на 15 минут возврат не положен.",
            "Не можем вернуть 12,50 $ за заказ A-1002.",
        ),
    ],
)
def test_a_refund_may_turn_down_another_claim_but_not_itself(
    verifier: Verifier, locale: str, beside: str, of_it: str
) -> None:
    facts = refund(locale=locale, arrives_in_days=None, minutes_late=15)
    assert checks(verifier, beside, facts) == set()
    assert checks(verifier, of_it, facts) == {"outcome"}


@pytest.mark.parametrize(
    ("locale", "currency", "text"),
    [
        ("fr", "EUR", "Commande A-1002 : nous avons remboursé 32,00 € sur votre carte."),
        ("ar", "SAR", "أعدنا ٣٢٫٠٠ ريال عن الطلب A-1002."),
        ("ar", "SAR", "أعدنا 32.00 ر.س عن الطلب A-1002."),
        ("ar-SA", "SAR", "أعدنا 32 ريالًا سعوديًا عن الطلب A-1002 بـPayPal."),
    ],
)
def test_a_sum_is_read_as_people_write_it(verifier: Verifier, locale: str, currency: str, text: str) -> None:
    given = {"locale": locale, "arrives_in_days": None}
    assert checks(verifier, text, refund(**given, amount="32", currency=currency)) == set()
    assert checks(verifier, text, refund(**given, amount="23", currency=currency)) == {"amount"}
    assert checks(verifier, text, refund(**given, amount="32", currency="GBP")) == {"currency"}


@pytest.mark.parametrize(
    ("locale", "day", "days"),
    [
        ("es", "el 20 de diciembre", "de tres a cinco días hábiles"),
        ("pt", "em 20/12", "em até 5 dias úteis"),
        ("fr", "le 20 décembre 2026", "sous trois à cinq jours ouvrés"),
        ("de", "am 20.12.", "in drei bis fünf Werktagen"),
        ("id", "pada 20 Desember", "tiga sampai lima hari kerja"),
        ("vi", "ngày 20 tháng 12 năm 2026", "ba đến năm ngày làm việc"),
        ("ja", "12月20日", "3～5営業日"),
        ("ar", "في 20 ديسمبر", "من ثلاثة إلى خمسة أيام عمل"),
    ],
)
def test_dates_and_business_days_are_read_in_each_language(
    verifier: Verifier, locale: str, day: str, days: str
) -> None:
    text = f"A-1002: 12 USD, {day} ({days})."
    given = {"locale": locale, "amount": 12, "dates": ["2026-12-20"]}
    assert checks(verifier, text, refund(**given)) == set()
    assert checks(verifier, text, refund(**given, arrives_in_days=(3, 7))) == {"arrival"}
    assert checks(verifier, text, refund(**given | {"dates": ["2026-12-21"]})) == {"date"}


@pytest.mark.parametrize("written", ["a $12.50", "A US$12.50", "a USD 12.50", "one $12.50"])
def test_a_currency_belongs_to_the_number_after_it_and_not_to_the_word_before(
    verifier: Verifier, written: str
) -> None:
    text = f"Order A-1002: {written} refund was made. Allow 3-5 business days."
    assert checks(verifier, text, refund()) == set()
    assert checks(verifier, text, refund(amount=1)) == {"amount"}


@pytest.mark.parametrize(
    ("locale", "said"),
    [
        ("en", "It was 75 minutes late, well over the 30 in our policy."),
        ("en", "It was about an hour late."),
        ("fr", "Le retard était de 1 h 15."),
        ("pt", "O atraso foi de 1h15."),
        ("es", "El retraso fue de setenta y cinco minutos."),
        ("vi", "Đơn hàng trễ bảy mươi lăm phút."),
        ("ja", "七十五分の遅れでした。"),
    ],
)
def test_a_delay_may_be_given_as_people_say_it(verifier: Verifier, locale: str, said: str) -> None:
    given = {"locale": locale, "outcome": "answered"}
    assert checks(verifier, said, Facts(**given, minutes_late=75, durations_minutes=[30])) == set()
    assert "duration" in checks(verifier, said, Facts(**given, minutes_late=20, durations_minutes=[30]))


@pytest.mark.parametrize("order", ["R2-66190", "R2291"])
def test_an_order_id_that_starts_like_a_sum_needs_no_label(verifier: Verifier, order: str) -> None:
    assert checks(verifier, RIGHT.replace("order A-1002", order), refund(order_id=order)) == set()


def test_a_refund_may_be_called_pending_only_if_it_is(verifier: Verifier) -> None:
    text = f"{RIGHT} It is still pending."
    assert checks(verifier, text, refund(refund_status="pending")) == set()
    assert checks(verifier, text, refund(refund_status="succeeded")) == {"outcome"}
