"""The README, followed as it is printed, and the manual's links, commands and imports."""

import ast
import importlib
import os
import re
import shlex
import sysconfig
from contextlib import ExitStack
from decimal import Decimal
from pathlib import Path

import pytest
import typer

from makegood.cli.app import app
from makegood.sandbox.environment import isolated
from makegood.sandbox.model import StandInModel
from makegood.sandbox.process import Process, wait_until
from makegood.sandbox.redis import LocalRedis
from makegood.sandbox.shop import SampleShop
from support.orders import dinner

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = [README, *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)

# The README's lines that other tests run: the file, and how the test's name starts.
RUN_ELSEWHERE = {
    "./run demo": ("test_demo.py", "test_on_a_terminal_it_stays_up"),
    "pip install .": ("test_packaging.py", "test_the_wheel_runs_the_demo"),
}
RUNS_THIS_TEST = "./run test"
PUBLIC_MODULES = ("makegood", "makegood.provider", "makegood.loop", "makegood.shop")


def blocks(page):
    """Each code block's language and text."""
    return BLOCK.findall(page.read_text("utf-8"))


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def shell_lines(block):
    lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in block.replace("\\\n", " ").splitlines())
    return [line for line in lines if line]


def each_page(test):
    return pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)(test)


class Reader(ExitStack):
    """Types the README into a shell, with `ours` in place of its addresses and keys."""

    def __init__(self, folder, ours, **variables):
        super().__init__()
        self._folder, self._ours, self._exports = folder, ours, []
        self._started = 0
        self._env = isolated(PATH=os.pathsep.join((sysconfig.get_path("scripts"), os.defpath)), **variables)

    def follow(self):
        """What each command printed, with the Python example's under "python".

        Only the worker is waited for in turn. The rest overlap, since the doctor idles for two seconds.
        """
        commands = {}
        for language, block in blocks(README):
            assert language in ("sh", "python"), f"this test cannot run a {language!r} block"
            if language == "python":
                commands["python"] = self._start(f"python -c {shlex.quote(block)}")
                continue
            for line in shell_lines(block):
                if line.startswith("export "):
                    self._exports.append(line)
                elif line == "makegood worker &":
                    self._start_worker(line.removesuffix("&"))
                elif line not in (*RUN_ELSEWHERE, RUNS_THIS_TEST):
                    assert re.fullmatch(r"makegood [^&]+", line), f"no test runs the README's {line!r}"
                    commands[line] = self._start(line)
        for line, process in commands.items():
            assert process.wait(90) == 0, f"{line}\n{process.output()}"
        return {line: process.output() for line, process in commands.items()}

    def _shell(self, line):
        script = "\n".join([*self._exports, f"exec {line}"])
        for theirs, ours in self._ours.items():
            script = script.replace(theirs, ours)
        strangers = set(re.findall(r"\w+://[^\s'\"]+", script)) - set(self._ours.values())
        assert not strangers, "the README names an address that this test does not replace"
        return ["/bin/sh", "-ec", script]

    def _start(self, line):
        self._started += 1
        log = self._folder / f"{self._started}.log"
        process = Process(self._shell(line), env=self._env, log=log, cwd=self._folder)
        self.callback(process.kill)
        return process

    def _start_worker(self, line):
        worker = self._start(line)
        wait_until(lambda: " ready." in worker.output() or not worker.running, timeout=60, what="the worker")
        assert worker.running, worker.output()


def test_following_the_readme_refunds_the_missing_dish_once(tmp_path):
    # A Redis of its own, since the README sets no key prefix and the doctor wants the shipped redis.conf.
    with LocalRedis(tmp_path / "redis") as redis, SampleShop() as shop, StandInModel() as model:
        shop.add(dinner())
        ours = {
            "redis://127.0.0.1:6379/0": redis.url,
            "https://shop.example": shop.url,
            "your-key": "test-key",
        }
        with Reader(tmp_path, ours, ANTHROPIC_BASE_URL=model.url) as reader:
            printed = reader.follow()

    doctor, example = printed.pop("makegood doctor --order A-1002"), printed.pop("python")
    assert not printed, "this test asserts nothing about what these commands printed"
    assert re.search(r"^ok +workers +1 running", doctor, re.MULTILINE)
    assert re.search(r"^ok +order +A-1002 follows the protocol", doctor, re.MULTILINE)
    assert re.fullmatch(r"refunded .*THB 120\.00 for order A-1002.*\n", example)
    assert [(paid["order_id"], Decimal(paid["amount"])) for paid in shop.paid] == [("A-1002", 120)]
    assert [call.role for call in model.calls] == ["investigator", "writer", "judge"]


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
    sources += [example.read_text("utf-8") for example in ROOT.glob("examples/*.py")]
    public = {
        (module, name)
        for module in PUBLIC_MODULES
        for name in (None, *importlib.import_module(module).__all__)
    }
    assert {used for source in sources for used in makegoods_names(source)} - public == set()
