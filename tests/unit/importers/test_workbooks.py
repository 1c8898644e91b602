import io
import re
import zipfile
from datetime import date

import pytest
from openpyxl import Workbook
from openpyxl.styles import Font

from makegood.domain.errors import InvalidInput

HEADER = ["Order ID", "Amount", "Dry run"]
GOODWILL = {"reason": "goodwill", "currency": "USD"}


def book_of(*rows):
    """A cell is a value, or a value and its number format."""
    book = Workbook()
    for number, row in enumerate(rows, 1):
        for column, content in enumerate(row, 1):
            value, shown = content if isinstance(content, tuple) else (content, None)
            cell = book.active.cell(number, column, value)
            cell.number_format = shown or cell.number_format
    return book


def saved(book, *replacements, **added):
    """The file's bytes, with its XML edited into what other programs write."""
    plain, edited = io.BytesIO(), io.BytesIO()
    book.save(plain)
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(edited, "w", zipfile.ZIP_DEFLATED) as target:
        # openpyxl spells an empty element in one way with lxml, and in another without.
        parts = {name: re.sub(r" />|></v>", "/>", source.read(name).decode()) for name in source.namelist()}
        for old, new in replacements:
            assert any(old in text for text in parts.values()), old
            parts = {name: text.replace(old, new) for name, text in parts.items()}
        for name, text in (parts | {f"xl/{name}.xml": text for name, text in added.items()}).items():
            target.writestr(name, text)
    return edited.getvalue()


def test_a_workbook_gives_the_same_jobs_as_its_csv(jobs):
    book = book_of(
        ["Outage"],
        [],
        [*HEADER, "Day"],
        [(7, "000"), (6.95, "#,##0.00\\ [$€-407]"), True, date(2026, 3, 1)],
        [120000000345, 111],
        ["A-3", (1234, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\)'), False],
        ["Total", "=SUM(B4:B6)"],
    )
    same = "Order ID,Amount,Dry run,Day\n007,€6.95,yes,2026-03-01\n120000000345,0.30,,\nA-3,1234,no,\n"

    read = jobs(saved(book, ("<v>111</v>", "<v>0.30000000000000004</v>")), **GOODWILL)

    assert [(job.order_id, str(job.amount), job.currency) for job in read] == [
        ("007", "6.95", "EUR"),
        ("120000000345", "0.30", "USD"),
        ("A-3", "1234.00", "USD"),
    ]
    assert read == jobs(same, **GOODWILL)


def test_shared_texts_and_the_saved_results_of_formulas_are_read(jobs):
    link = '<Relationship Id="s" Type="x/sharedStrings" Target="texts.xml"/>'
    content = saved(
        book_of(HEADER, [111, "=5+1.95"]),
        ('t="n"><v>111</v>', 't="s"><v>1</v>'),
        ("</f><v/>", "</f><v>6.9500000000000002</v>"),
        ("</Relationships>", link + "</Relationships>"),
        texts='<sst xmlns="x"><si><t>é</t></si>'
        "<si><r><t>A</t></r><r><t>-1_x000D_</t></r><rPh><t>a</t></rPh></si></sst>",
    )

    assert [(job.order_id, str(job.amount)) for job in jobs(content, **GOODWILL)] == [("A-1", "6.95")]


@pytest.mark.parametrize(
    ("row", "told"),
    [
        ([1234567890123456789, 5], 'row 2: column "Order ID": is a number of more than 15 digits'),
        ([(120000000000, "0.00E+00"), 5], "is shown as 1.20E+11"),
        ([date(2026, 3, 1), 5], "turned into a date"),
        ([(7, '"A-"0000'), 5], "holds 7 but is shown as"),
        ([1.1, 5], "turned into a number"),
        (["A-1", (6.954, "0.00")], "shows 6.95 but holds 6.954"),
        (["A-1", (6.5, "0")], "shows 7 but holds 6.5"),
        (["A-1", (0.5, "0%")], "format it as a plain number"),
        (["A-1", (5000, "#,##0,")], "format it as a plain number"),
        (["A-1", 1.234], "USD has 2 decimals"),
        (["A-1", (-5, "0.00;(0.00)")], "negative"),
        (["A-1", "#DIV/0!"], 'holds the error "#DIV/0!"'),
        (["A-1", 5, "=TRUE()"], 'column "Dry run": is a formula with no saved result'),
    ],
)
def test_a_cell_that_may_not_hold_what_was_meant_is_a_bad_row(problem, row, told):
    assert told in problem(saved(book_of(HEADER, row)), **GOODWILL)


def test_rows_that_are_hidden_merged_or_struck_through_are_neither_paid_nor_dropped(read):
    book = book_of(HEADER, ["A-1", 5, "yes"], ["A-2", 5], ["A-3", 5], ["A-4", 5], ["A-5", 5])
    book.active.merge_cells("C2:C3")
    book.active.row_dimensions[4].hidden = True
    book.active["A5"].font = Font(strike=True)

    assert [(row.problem or "").partition(";")[0] for row in read(saved(book), **GOODWILL)] == [
        "",
        'column "Dry run": is merged with the row above',
        "the row is hidden or filtered out",
        'column "Order ID": is struck through',
        "",
    ]


def test_the_one_sheet_with_jobs_is_found_and_a_second_needs_a_choice(read, jobs):
    book = book_of(["Read me first"])
    for name in ("March", "April"):
        sheet = book.create_sheet(name)
        sheet.append(HEADER)
        sheet.append([name, 5])

    with pytest.raises(InvalidInput, match='"March", "April"; choose one with --sheet'):
        read(saved(book))
    with pytest.raises(InvalidInput, match='no sheet "May"'):
        read(saved(book), sheet="May")
    assert jobs(saved(book), sheet="april", **GOODWILL)[0].order_id == "April"

    book["April"].sheet_state = "hidden"
    assert read(saved(book)).notes == ('Read the sheet "March", and not "Sheet", "April" (hidden).',)


def test_a_workbook_that_is_damaged_or_unpacks_without_end_is_refused(read):
    book = book_of(HEADER, ["A-1", 5])

    for content, told in [
        (saved(book)[:2000], "damaged"),
        (saved(book, ("</sheetData>", "")), "damaged"),
        (saved(book, ('/officeDocument"', '/other"')), "not xlsx"),
        (saved(book, padding=" " * (33 << 20)), "would unpack to 33 MB"),
    ]:
        with pytest.raises(InvalidInput, match=told):
            read(content)


ROWS_END = "</sheetData>"
SHARED = ("</Relationships>", '<Relationship Id="s" Type="x/sharedStrings" Target="t.xml"/></Relationships>')


@pytest.mark.parametrize(
    ("where", "start", "part", "times", "told"),
    [
        (ROWS_END, "<row>", "<c/>", 3_000_000, "over 16,384 cells"),
        (ROWS_END, '<row><c t="str"><v>', "a", 5_000_000, "or 4 MB"),
        (ROWS_END, "", '<row><c r="XFD"><v>1</v></c></row>', 1000, "far more than a file of its size"),
        ("<sheetData>", "", "<col/>", 1_000_000, "over 16,384 cells"),
    ],
    ids=range(4),
)
def test_a_small_workbook_that_is_huge_inside_is_refused_before_its_end(
    read, where, start, part, times, told
):
    # The XML is broken further on, so a reader that got there would call it damaged.
    content = saved(book_of(HEADER), (where, start + part * times + " " * 20_000 + "<<"))

    with pytest.raises(InvalidInput, match=told):
        read(content)


def test_one_shared_text_cannot_fill_the_memory(read):
    row = "<row>" + '<c t="s"><v>0</v></c>' * 5000 + "</row>"
    text = f'<sst xmlns="x"><si><t>{"a" * 1_000_000}</t></si></sst>'

    with pytest.raises(InvalidInput, match=r"row 2 has .* 4 MB"):
        read(saved(book_of(HEADER), SHARED, (ROWS_END, row + ROWS_END), t=text))


def test_a_workbook_that_declares_entities_is_refused(read):
    with pytest.raises(InvalidInput, match="damaged"):
        read(saved(book_of(HEADER), ("<worksheet", '<!DOCTYPE w [<!ENTITY a "a">]><worksheet')))
