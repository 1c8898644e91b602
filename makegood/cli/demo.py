"""`makegood demo`."""

import json
import os
import shlex
import shutil
import signal
import sys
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

if TYPE_CHECKING:
    from makegood.sandbox.demo import Demo


def demo(
    exit_after: Annotated[
        bool, typer.Option("--exit", help="End after the jobs, even on a terminal.")
    ] = False,
) -> None:
    """Run the whole system locally, on sample orders. No real money moves."""
    from makegood.sandbox.demo import Demo

    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    stays = sys.stdout.isatty() and not exit_after
    with Demo(use_claude=bool(os.environ.get("ANTHROPIC_API_KEY"))) as running:
        terminal.say(running.about_the_model)
        terminal.say("Starting Redis, the sample shop, a worker and Flower on this machine ...")
        running.start()
        _report(running, _watch(running))
        terminal.say(_next_steps(running, stays))
        try:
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
        for line in (f"  {job.id}: {job.status} {terminal.result(job)}".rstrip() for job in jobs):
            if line not in told:
                told.add(line)
                terminal.say(line)
    return jobs


def _table(running: "Demo", jobs: list[Job]) -> Table:
    rows = (
        (job.id, running.captions[job.id], terminal.status(job), terminal.result(job), f"${job.cost_usd:f}")
        for job in jobs
    )
    return terminal.table(
        ("Job", "What it shows", "Status", "Result", "Cost" if running.use_claude else "Mock cost"), rows
    )


def _report(running: "Demo", jobs: list[Job]) -> None:
    out = terminal.console()
    out.print("", _table(running, jobs), "")
    for title, text in running.highlights():
        out.print(Text(title, style="bold"), Padding(terminal.plain(text), (0, 0, 1, 2), expand=False))


def _next_steps(running: "Demo", stays: bool) -> str:
    here = Path(sys.executable).with_name("makegood")
    on_path = shutil.which("makegood") == str(here)
    command = "makegood" if on_path else os.environ.get("MAKEGOOD_COMMAND") or shlex.quote(str(here))
    opening = (
        "The demo is running."
        if stays
        else "The demo ends here. On a terminal, without --exit, it stays up for this:"
    )
    return f"""{opening}

Watch in Flower: {running.flower_url}/tasks  (search for ESCALATED or RETRY)

In another terminal, read a job's story and drain the queue:
  export MAKEGOOD_REDIS_URL={running.redis_url}
  {command} jobs show wrong-draft
  {command} escalations list
  {command} escalations show needs-approval
  {command} escalations approve needs-approval
  {command} escalations retry cost-cap --cost-cap-usd 0.25

Submit a job of your own. {running.spare_orders}
  echo {shlex.quote(json.dumps(running.example_job))} | {command} enqueue - --wait
{chr(10) + "Ctrl-C stops everything." if stays else ""}"""
