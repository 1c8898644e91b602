"""`makegood enqueue`."""

import sys
import time
from collections import Counter
from typing import Annotated

import typer

from makegood.cli import terminal
from makegood.cli.options import AsJson, connect, read_rows, source_name
from makegood.domain.errors import InvalidInput, JobConflict
from makegood.domain.jobs import Job, JobRequest, fingerprint
from makegood.operations import lookup, submit
from makegood.operations.service import Service

_MOST_PROBLEMS_SHOWN = 20


def enqueue(
    file: Annotated[str, typer.Argument(help="JSON or JSON Lines; - is standard input.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    wait: Annotated[
        bool, typer.Option("--wait", help="Wait for the results. Exits with 1 if a job escalates.")
    ] = False,
    timeout: Annotated[float, typer.Option(min=0, help="With --wait: how many seconds.")] = 300,
    as_json: AsJson = False,
) -> None:
    """Submit jobs. If any is malformed, none is submitted. Sending a file again is safe."""
    with connect() as service:
        requests = _requests(service, file)
        if not yes and file != "-" and sys.stdin.isatty():
            _ask(requests)

        jobs, failed, new = [], False, 0
        for request in requests:
            try:
                job, is_new = submit.submit(service, request)
            except JobConflict as conflict:
                terminal.complain(str(conflict))
                failed = True
                continue
            jobs.append(job)
            new += is_new
            if not wait:
                _print(job, as_json)
        if known := len(jobs) - new:
            terminal.say(f"{new} new, {known} submitted before.")

        deadline = time.monotonic() + timeout
        for job in jobs if wait else ():
            job = lookup.wait(service, job.id, max(0, round(deadline - time.monotonic(), 1)))
            _print(job, as_json)
            if job.escalation:
                terminal.complain(f"job {job.id} escalated, {job.escalation.reason}: {job.escalation.detail}")
                failed = True
    if failed:
        raise typer.Exit(1)


def _requests(service: Service, file: str) -> list[JobRequest]:
    requests: dict[str, JobRequest] = {}
    problems = []
    for row in read_rows(file):
        try:
            request = submit.validate(service, row.value)
            if fingerprint(requests.setdefault(request.id, request)) != fingerprint(request):
                raise InvalidInput(f"id: {request.id} is used earlier in the file for another job")
        except InvalidInput as error:
            problems.append(f"{source_name(file)}: {row.place}: {error}")
    if problems:
        for problem in problems[:_MOST_PROBLEMS_SHOWN]:
            terminal.complain(problem)
        if len(problems) > 1 or requests:
            terminal.say(f"Nothing was submitted: {len(problems)} of the jobs must be mended first.")
        raise typer.Exit(1)
    if not requests:
        raise InvalidInput(f"{source_name(file)}: holds no jobs")
    return list(requests.values())


def _ask(requests: list[JobRequest]) -> None:
    kinds = Counter(
        "refund made elsewhere" if request.refund_id else request.reason or "the customer's own words"
        for request in requests
    )
    terminal.console(stderr=True).print(terminal.table(("Kind", "Jobs"), kinds.most_common()))
    typer.confirm(f"Submit {len(requests)}? Refunds that are owed will be paid.", abort=True, err=True)


def _print(job: Job, as_json: bool) -> None:
    if as_json:
        terminal.print_json(job)
        return
    print(f"{job.id}\t{job.status}\t{terminal.result(job)}".rstrip())
    if reply := job.reply or (job.preview and job.preview.reply):
        print("\n".join(f"    {line}" for line in terminal.harmless(reply).splitlines()))
