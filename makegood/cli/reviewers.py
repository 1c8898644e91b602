"""`makegood reviewers`."""

import sys
from typing import Annotated

import typer

from makegood.cli import terminal
from makegood.cli.options import connect
from makegood.operations.review.reviewers import Reviewers, new_password

app = typer.Typer(help="Say who may use the review console.", no_args_is_help=True)

Name = Annotated[
    str, typer.Argument(metavar="NAME", help="The name to log in with; the audit trail shows it.")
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
) -> None:
    """Add a reviewer, and print their new password."""
    password = sys.stdin.readline().rstrip("\r\n") if password_stdin else new_password()
    with connect() as service:
        Reviewers(service).add(name, password, replace=replace)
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


@app.command("list")
def list_reviewers() -> None:
    """List the reviewers."""
    with connect() as service:
        for name in Reviewers(service).store.names():
            print(name)
