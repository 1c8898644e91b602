"""`makegood demo`."""

import json
import os
import shlex
import signal
import sys
import sysconfig
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.live import Live
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from makegood.cli import terminal
from makegood.domain.jobs import Job
from makegood.settings.environment import PREFIX, Settings

if TYPE_CHECKING:
    from makegood.sandbox.demo import Demo

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def demo(
    exit_after: Annotated[
        bool, typer.Option("--exit", help="End after the jobs, even on a terminal.")
    ] = False,
) -> None:
    """Run the whole system locally, on sample orders. No real money moves."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)

    from makegood.sandbox.demo import Demo

    with Demo(use_claude=bool(os.environ.get("ANTHROPIC_API_KEY"))) as running:
        try:
            _show(running, stays=sys.stdout.isatty() and not exit_after)
        finally:
            # A second Ctrl-C must not cut the clearing up short.
            for number in _STOP_SIGNALS:
                signal.signal(number, signal.SIG_IGN)


def _show(running: "Demo", *, stays: bool) -> None:
    _tell(running.about_the_model)
    _tell("Starting Redis, the sample shop, a worker, the console and Flower on this machine ...")
    running.start()
    _report(running, _watch(running))
    try:
        _next_steps(running, stays)
        while stays:
            running.require_alive()
            time.sleep(0.5)
    except KeyboardInterrupt:
        terminal.say("\nStopping.")


def _watch(running: "Demo") -> list[Job]:
    progress = terminal.console(stderr=True)
    jobs: list[Job] = []
    if progress.is_terminal:
        with Live(console=progress, transient=True) as live:
            for jobs in running.play():
                live.update(_table(running, jobs))
        return jobs
    told: set[str] = set()
    for jobs in running.play():
        for line in (f"  {job.id}: {_state(job).plain}" for job in jobs):
            if line not in told:
                told.add(line)
                terminal.say(line)
    return jobs


def _state(job: Job) -> Text:
    """Status and result in one, so that a row fits 80 columns."""
    status = terminal.status(job)
    if job.escalation:
        return status.append(f": {job.escalation.reason}")
    return terminal.plain(terminal.result(job) or status.plain, str(status.style))


def _table(running: "Demo", jobs: list[Job]) -> Table:
    headers = ("Job", "What it shows", "Result", "Cost" if running.use_claude else "Mock cost")
    rows = ((job.id, running.captions[job.id], _state(job), f"${job.cost_usd:f}") for job in jobs)
    table = terminal.table(headers, rows)
    table.padding = (0, 1, 0, 0)
    return table


def _report(running: "Demo", jobs: list[Job]) -> None:
    out = terminal.console()
    out.print()
    for title, text in running.highlights():
        out.print(Text(title, style="bold"), Padding(terminal.plain(text), (0, 0, 1, 2), expand=False))
    out.print(_table(running, jobs), "")


def _next_steps(running: "Demo", stays: bool) -> None:
    if not stays:
        _tell("The demo ends here. On a terminal, without --exit, it stays up for this:\n")
    _tell(
        f"Review the waiting cases in the console: {running.console_url}",
        f"name: {running.reviewer}   password: {running.password}",
    )
    _tell(f"\nWatch in Flower: {running.flower_url}/tasks (search for ESCALATED or RETRY)")
    _tell(
        "\nIn another terminal, read a job's story or drain the queue:",
        *_shell_setup(running),
        "makegood jobs show wrong-draft",
        "makegood escalations list",
        "makegood escalations show needs-approval",
        "makegood escalations approve needs-approval",
        "makegood escalations retry cost-cap --cost-cap-usd 0.25",
    )
    _tell(
        f"\nSubmit a job of your own. {running.spare_orders}",
        f"echo {shlex.quote(json.dumps(running.example_job))} |",
        "  makegood enqueue - --wait",
    )
    if stays:
        _tell("\nThe demo is running. Ctrl-C stops everything.")


def _shell_setup(running: "Demo") -> list[str]:
    """What points another shell at this demo, even one that is set up for a real deployment."""
    program = Path(sys.argv[0]).absolute()
    folder = program.parent if program.name == "makegood" else sysconfig.get_path("scripts")
    variables = (PREFIX + name.upper() for name in Settings.model_fields if name != "redis_url")
    in_the_way = [variable for variable in variables if os.environ.get(variable)]
    return [
        f'export PATH={shlex.quote(str(folder))}:"$PATH"',
        f"export MAKEGOOD_REDIS_URL={running.redis_url}",
        *([f"unset {' '.join(in_the_way)}"] if in_the_way else []),
    ]


def _tell(prose: str, *commands: str) -> None:
    """Prose is wrapped between words. Commands are not, so that they can be copied."""
    terminal.console(stderr=True).print(prose)
    for command in commands:
        terminal.say(f"  {command}")
