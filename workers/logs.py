"""Hands Celery's logging to makegood's, and puts the job's id on every line written during its task."""

import logging
from collections.abc import Sequence
from typing import Any

import structlog
from celery import signals

from makegood.gateways import logs


def configure(loglevel: int | None = None, **_: Any) -> None:
    logs.configure(loglevel or logging.INFO)
    # Signals rather than a block in the task, so that Celery's own line about a failed task has the id too.
    signals.task_prerun.connect(_enter_job)
    signals.task_postrun.connect(_leave_job)


def _enter_job(args: Sequence[object], **_: Any) -> None:
    structlog.contextvars.bind_contextvars(job_id=args[0] if args else None)


def _leave_job(**_: Any) -> None:
    structlog.contextvars.unbind_contextvars("job_id")
