"""The README, followed as it is printed, and the manual's links, commands and imports."""

import ast
import importlib
import pkgutil
import re
from decimal import Decimal
from pathlib import Path

import pytest
import typer

import makegood.settings
from makegood.cli.app import app
from makegood.sandbox.shop import SampleShop
from makegood.settings.environment import PREFIX, Environment
from support import orders
from support.readme import BLOCK, README, ROOT, RUN_ELSEWHERE, blocks, follow, shell_lines

PAGES = [README, *sorted(ROOT.glob("docs/*.md"))]
PUBLIC_MODULES = ("makegood", "makegood.provider", "makegood.loop", "makegood.shop")


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def each_page(test):
    return pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)(test)


def test_following_the_readme_with_a_shop_of_ones_own_refunds_the_jacket_once(tmp_path):
    order = orders.single("1002", "40.00", "EUR", items=[orders.line("jacket", "40.00")])
    with SampleShop([order], token="token") as shop:
        ours = {"SHOP=medusa": "SHOP=http", "https://shop.example": shop.url, "your-token": "token"}
        doctor, example, roles = follow(tmp_path, ours)

    assert re.search(r"^ok +workers +1 running", doctor, re.MULTILINE)
    assert re.search(r"^ok +order +1002 follows the protocol", doctor, re.MULTILINE)
    assert re.fullmatch(r"refunded .*€40\.00 for order 1002.*\n", example, re.DOTALL)
    assert [(paid["order_id"], Decimal(paid["amount"])) for paid in shop.paid] == [("1002", 40)]
    assert roles == ["reader", "investigator", "writer", "judge"]


@pytest.mark.parametrize("line", RUN_ELSEWHERE)
def test_a_line_that_is_run_elsewhere_is_in_the_readme_and_has_its_test(line):
    assert any(line in shell_lines(block) for _, block in blocks(README))
    file, name = RUN_ELSEWHERE[line]
    assert f"def {name}" in Path(__file__).with_name(file).read_text("utf-8")


def links(page):
    """The file and the anchor of each relative link."""
    targets = re.findall(r"\]\((?!https?://)([^)#\s]*)#?([^)\s]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page.resolve(), anchor) for path, anchor in targets]


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_every_relative_link_leads_somewhere(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    assert {page.resolve() for page in PAGES[1:]} <= {path for path, _ in links(README)}


def calls(page):
    """The words after `makegood` in each shell line and code span."""
    spans = re.findall(r"`([^`]+)`", prose(page))
    lines = [line for language, block in blocks(page) if language == "sh" for line in shell_lines(block)]
    prompts = re.findall(r"^\$ (.+)", page.read_text("utf-8"), re.MULTILINE)
    for text in (*spans, *lines, *prompts):
        for call in re.findall(r"(?:^|\s)makegood\s+([^|&<>;]+)", text):
            yield re.findall(r"[^\s\[\]]+", call)


def flags_named(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


def flags_of(command):
    return {"--help", *(flag for parameter in command.params for flag in parameter.opts)}


def subcommands(command):
    return getattr(command, "commands", {})


def unknown_in(command, words):
    """The subcommand or the flags that the call names, and the command line lacks."""
    if words and subcommands(command) and re.fullmatch(r"[a-z][a-z-]*", words[0]):
        named = subcommands(command).get(words[0])
        return unknown_in(named, words[1:]) if named else {words[0]}
    return flags_named(" ".join(words)) - flags_of(command)


def all_flags(command):
    return flags_of(command).union(*map(all_flags, subcommands(command).values()))


@pytest.fixture(scope="module")
def command_line():
    return typer.main.get_command(app)


@each_page
def test_every_command_and_its_flags_exist(page, command_line):
    assert [words for words in calls(page) if unknown_in(command_line, words)] == []


@each_page
def test_every_flag_that_is_named_alone_belongs_to_a_command_or_a_benchmark(page, command_line):
    alone = re.findall(r"`(--[^`]+)`", prose(page))
    benchmarks = " ".join(script.read_text("utf-8") for script in ROOT.glob("benchmarks/**/*.py"))
    assert flags_named(" ".join(alone)) - all_flags(command_line) - flags_named(benchmarks) == set()


def test_the_table_of_actions_names_real_commands(command_line):
    table = prose(ROOT / "docs/queue.md").partition("`makegood escalations …` |")[2].partition("\n\n")[0]
    actions = [["escalations", *re.findall(r"[^\s\[\]]+", span)] for span in re.findall(r"`([^`]+)`", table)]
    assert [words for words in actions if unknown_in(command_line, words)] == []
    escalations = subcommands(subcommands(command_line)["escalations"])
    assert {words[1] for words in actions} == escalations.keys() - {"list", "show"}


def variables(settings):
    for name, field in settings.model_fields.items():
        yield field.validation_alias if isinstance(field.validation_alias, str) else PREFIX + name.upper()
    for subclass in settings.__subclasses__():
        yield from variables(subclass)


def test_the_manual_names_every_setting_and_no_other():
    for module in pkgutil.iter_modules(makegood.settings.__path__):
        importlib.import_module(f"makegood.settings.{module.name}")
    read = {variable for variable in variables(Environment) if variable.startswith(PREFIX)}
    read_by_clients = {"MAKEGOOD_API_URL", "MAKEGOOD_API_KEY", "MAKEGOOD_REVIEWER"}
    named = {name for page in PAGES for name in re.findall(r"MAKEGOOD_[A-Z_]+", page.read_text("utf-8"))}

    assert named - {"MAKEGOOD_TEST_DATA"} == read | read_by_clients


def makegoods_names(source):
    """Each module of makegood that the code uses, with the name that it takes from it, if any."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names=names):
                yield from ((alias.name, None) for alias in names if alias.name.startswith("makegood"))
            case ast.ImportFrom(module=str(module), names=names) if module.startswith("makegood"):
                yield from ((module, alias.name) for alias in names)
            case ast.Attribute(value=ast.Name(id="makegood"), attr=name):
                yield "makegood", name


def test_the_manual_and_the_examples_use_only_public_names():
    sources = [block for page in PAGES for language, block in blocks(page) if language == "python"]
    sources += [example.read_text("utf-8") for example in ROOT.glob("examples/**/*.py")]
    public = {
        (module, name)
        for module in PUBLIC_MODULES
        for name in (None, *importlib.import_module(module).__all__)
    }
    assert {used for source in sources for used in makegoods_names(source)} - public == set()
