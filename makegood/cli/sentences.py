"""`makegood sentences`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from makegood.domain.base import known_locale
from makegood.domain.errors import InvalidInput
from makegood.messages.samples import samples
from makegood.settings.files import ConfigFiles
from makegood.settings.messages import load_verifier


def sentences(locale: Annotated[str, typer.Argument(help="Such as en, th or zh-TW.")]) -> None:
    """Print a language's every sentence in sample messages, for a native speaker to review.

    Needs no service. Exits with 1 if a message fails the checks.
    """
    try:
        locale = known_locale(locale)
    except ValueError as error:
        raise InvalidInput(f"{locale}: {error}") from None
    folder = os.environ.get("MAKEGOOD_CONFIG_DIR")
    verifier = load_verifier(ConfigFiles(Path(folder) if folder else None))
    if (words := verifier.catalogue(locale)) is None:
        raise InvalidInput(f"{locale} has no catalogue; add [templates] to languages/{locale}.toml")
    failed = False
    for title, facts, holding in samples(locale, words):
        if text := verifier.template(facts, holding=holding):
            faults = [f"FAILS THE CHECKS: {finding.message}" for finding in verifier.check(text, facts)]
            typer.echo("\n".join([f"--- {title}", text, *faults, ""]))
            failed = failed or bool(faults)
    if failed:
        raise typer.Exit(1)
