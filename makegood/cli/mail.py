"""`makegood mail`."""

import signal
import sys
from typing import Annotated

import typer

from makegood.cli.options import connect
from makegood.domain.errors import MakegoodError
from makegood.operations.reports.mail import mail_state
from makegood.settings.environment import MailboxReading


def mail(
    ping: Annotated[
        bool, typer.Option("--ping", help="Start nothing; succeed if the mailbox is being read.")
    ] = False,
) -> None:
    """Turn the support mailbox's new mail into jobs, until stopped. Workers send the replies."""
    import structlog

    from makegood.gateways import logs
    from makegood.operations.mail.reader import Reader

    settings = MailboxReading.read()
    with connect() as service:
        if ping:
            if trouble := mail_state(service).reading_trouble(expected=True):
                raise MakegoodError(trouble)
            return
        reader = Reader(service, settings)
        logs.configure()
        if not settings.mail_authserv:
            structlog.get_logger("makegood").warning(
                "MAKEGOOD_MAIL_AUTHSERV is not set, so no sender is believed and every mail goes to a person."
            )
        # It may stop anywhere, since a mail that was half dealt with is dealt with again.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: sys.exit(0))
        reader.run()
