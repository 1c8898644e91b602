"""The log of a worker or a server: JSON lines on standard error, or plain ones on a terminal."""

import logging
import re
import sys
import traceback

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

# These would log request bodies and addresses, or repeat what makegood says about each task.
_QUIET = ("anthropic", "stripe", "httpx2", "httpcore2", "celery.app.trace", "celery.worker.strategy")
_PLACEHOLDER = re.compile(r"%(\(\w+\))?[srd]")


def frames(error: BaseException) -> list[str]:
    return [f"{one.filename}:{one.lineno} {one.name}" for one in traceback.extract_tb(error.__traceback__)]


def _without_the_errors_words(_: WrappedLogger, __: str, line: EventDict) -> EventDict:
    """An exception's message may quote a customer or a secret, so only its type and place are logged."""
    info = line.pop("exc_info", None)
    error = info[1] if isinstance(info, tuple) else sys.exc_info()[1] if info is True else info
    if isinstance(error, BaseException):
        line.update(error=type(error).__name__, frames=frames(error))
        if not line["_from_structlog"]:
            # Libraries repeat the message in their arguments, or on further lines.
            template = line["_record"].msg
            line["event"] = _outline(template) if isinstance(template, str) else "failed"
    return line


def _outline(template: str) -> str:
    return _PLACEHOLDER.sub("_", template.strip().partition("\n")[0])


def configure(level: int = logging.INFO) -> None:
    stamps: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
    ]
    formatter = structlog.stdlib.ProcessorFormatter
    structlog.configure(
        processors=[*stamps, formatter.wrap_for_formatter], logger_factory=structlog.stdlib.LoggerFactory()
    )
    renderer = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        formatter(
            foreign_pre_chain=stamps,
            processors=[_without_the_errors_words, formatter.remove_processors_meta, renderer],
        )
    )
    logging.basicConfig(handlers=[handler], level=level, force=True)
    logging.captureWarnings(True)
    for name in _QUIET:
        logging.getLogger(name).setLevel(logging.WARNING)
    silence_libraries()


def silence_libraries() -> None:
    """Even their warnings quote URLs, which hold secrets, and addresses."""
    for name in ("apprise", "imapclient", "urllib3"):
        library = logging.getLogger(name)
        library.propagate, library.handlers = False, [logging.NullHandler()]
