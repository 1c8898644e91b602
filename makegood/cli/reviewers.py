"""`makegood reviewers`."""

import sys
from typing import Annotated

import typer
from pydantic import ValidationError

from makegood.cli import terminal
from makegood.cli.options import By, connect, who
from makegood.domain.errors import explain
from makegood.domain.roles import LEAD, Role
from makegood.domain.states import Remark
from makegood.domain.sums import read_sum
from makegood.operations.review.reviewers import Reviewers, new_password
from makegood.store.jobs.audit import Trail
from makegood.store.jobs.records import event

app = typer.Typer(help="Say who may use the review console.", no_args_is_help=True)

Name = Annotated[
    str, typer.Argument(metavar="NAME", help="The name to log in with; the audit trail shows it.")
]
Agent = Annotated[bool, typer.Option("--agent", help="An agent, who approves only up to each --limit.")]
Limit = Annotated[
    list[str] | None,
    typer.Option(
        "--limit", metavar="USD=100", help="An agent's limit for one order. Repeat for each currency."
    ),
]


@app.command()
def add(
    name: Name,
    password_stdin: Annotated[
        bool, typer.Option("--password-stdin", help="Read the password from standard input.")
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Give a reviewer a new password, and end their sessions.")
    ] = False,
    agent: Agent = False,
    limit: Limit = None,
) -> None:
    """Add a reviewer, and print their new password. With no --agent or --limit, they are a lead."""
    role = _agent(limit or []) if agent or limit else None
    password = sys.stdin.readline().rstrip("\r\n") if password_stdin else new_password()
    with connect() as service:
        Reviewers(service).add(name, password, replace=replace, role=role)
    terminal.say(
        f"{name} can log in{'.' if password_stdin else ' with this password, which is shown only now:'}"
    )
    if not password_stdin:
        print(password)


@app.command()
def remove(name: Name) -> None:
    """Remove a reviewer. Their sessions end at once."""
    with connect() as service:
        Reviewers(service).remove(name)
    terminal.say(f"{name} is removed.")


@app.command("role")
def set_role(
    name: Name,
    lead: Annotated[bool, typer.Option("--lead", help="A lead, who has no limit.")] = False,
    agent: Agent = False,
    limit: Limit = None,
    by: By = None,
) -> None:
    """Make a reviewer a lead, or an agent with just these limits. It holds from their next click."""
    if lead == bool(agent or limit):
        raise typer.BadParameter("give either --lead, or --agent with any --limit")
    role = LEAD if lead else _agent(limit or [])
    with connect() as service:
        Reviewers(service).set_role(name, role)
        Trail(service.connection).add(event(Remark.ROLE, f"{name}: {role}", who(by)))
    terminal.say(f"{name}: {role}.")


@app.command("list")
def list_reviewers(
    roles: Annotated[bool, typer.Option("--roles", help="With each one's role and limits.")] = False,
) -> None:
    """List the reviewers."""
    with connect() as service:
        for name in Reviewers(service).store.names():
            print(f"{name}\t{service.roles.of(name)}" if roles else name)


def _agent(limits: list[str]) -> Role:
    given = {
        code.strip().upper(): amount.strip() for code, _, amount in (one.partition("=") for one in limits)
    }
    if len(given) < len(limits):
        raise typer.BadParameter("name each currency once", param_hint="--limit")
    try:
        return Role(limits={code: read_sum(amount, code) for code, amount in given.items()})
    except ValueError as error:
        why = explain(error) if isinstance(error, ValidationError) else error
        raise typer.BadParameter(f"write it like USD=100; {why}", param_hint="--limit") from None
