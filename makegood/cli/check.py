"""`makegood check`."""

from typing import Annotated

import typer

from makegood import checking
from makegood.cli.options import source_name, stream_rows
from makegood.cli.terminal import print_json
from makegood.domain.errors import InvalidInput


def check(
    file: Annotated[str, typer.Argument(help='JSON Lines of {"text", "facts"}; - is standard input.')],
) -> None:
    """Check messages against their facts. Needs no service. Exits with 1 if any fails."""
    results = []
    for row in stream_rows(file):
        case = row.value
        try:
            if not (
                isinstance(case, dict)
                and isinstance(case.get("text"), str)
                and isinstance(case.get("facts"), dict)
            ):
                raise InvalidInput('must be an object with a string "text" and an object "facts"')
            results.append(checking.check(case["text"], case["facts"]))
        except InvalidInput as error:
            raise InvalidInput(f"{source_name(file)}: {row.place}: {error}") from None
    for result in results:
        print_json(result)
    if not all(result.passed for result in results):
        raise typer.Exit(1)
