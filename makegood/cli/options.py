"""Arguments and inputs that several commands share."""

import getpass
import io
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import typer

from makegood.domain.errors import InvalidInput
from makegood.domain.money import parse_amount
from makegood.domain.sums import readings_of
from makegood.importers.json_rows import Row, sound_rows
from makegood.operations.service import Service
from makegood.settings.environment import Settings
from makegood.settings.text import unicode_encoding

JobId = Annotated[str, typer.Argument(metavar="ID", help="The job's id.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
By = Annotated[
    str | None,
    typer.Option("--by", envvar="MAKEGOOD_REVIEWER", help="Your name, for the record. Default: your login."),
]


def who(name: str | None) -> str:
    try:
        return name or getpass.getuser()
    except (KeyError, OSError):
        raise InvalidInput("say who you are with --by") from None


def connect() -> Service:
    return Service(Settings.read())


def amount(text: str | None, flag: str) -> Decimal | None:
    try:
        return None if text is None else parse_amount(text)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint=flag) from None


def written_sum(text: str | None) -> str | None:
    """Refuses what is no sum in any currency. It is read once its currency is known."""
    if text is not None:
        try:
            readings_of(text.strip())
        except ValueError as error:
            raise typer.BadParameter(str(error)) from None
    return text


def url_of(address: str, port: int) -> str:
    host = f"[{address}]" if ":" in address else address
    return f"http://{host}:{port}"


def source_name(file: str) -> str:
    return "standard input" if file == "-" else file


def read_rows(file: str) -> list[Row]:
    return list(stream_rows(file))


def stream_rows(file: str) -> Iterator[Row]:
    """Holds one value at a time, so that a file's size is no matter."""
    try:
        with nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as raw:
            data = io.BufferedReader(raw)  # type: ignore[type-var]
            yield from sound_rows(io.TextIOWrapper(data, unicode_encoding(data.peek())))
    except OSError as error:
        raise InvalidInput(f"{file}: {error.strerror}") from None
    except UnicodeError:
        raise InvalidInput(f"{source_name(file)}: this is not UTF-8; save the file as UTF-8") from None
    except InvalidInput as error:
        raise InvalidInput(f"{source_name(file)}: {error}") from None
