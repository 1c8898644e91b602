"""Tells one of the team's targets of urgent and overdue cases: a reason and a link each, and no text."""

from urllib.parse import urlencode

import structlog

from makegood.domain.escalations import IN_PLAIN_WORDS
from makegood.gateways.channels.alerts import TIMEOUT_SECONDS, Target
from makegood.job.worker import Worker
from makegood.loop.backoff import backoff
from makegood.store.review.alerts import Alert
from makegood.store.review.queue import Queue

log = structlog.get_logger("makegood")

# So many share a message, which then fits every chat's limit on length.
_CASES_PER_MESSAGE = 8


class Alerter:
    def __init__(self, worker: Worker, target: Target) -> None:
        self._worker = worker
        self._target = target
        self._failures = 0

    def tell(self) -> None:
        """At most one message, so that the pace of the calls is the pace of the messages."""
        worker, target, settings = self._worker, self._target, self._worker.settings
        if worker.draining.is_set():
            return
        if not (
            alerts := worker.alerts.take(
                target.key, _CASES_PER_MESSAGE, TIMEOUT_SECONDS + settings.lease_seconds
            )
        ):
            return
        if target.post(_title(alerts), self._body(alerts)):
            worker.alerts.sent(target.key, alerts)
            self._failures = 0
            return
        self._failures += 1
        log.warning("alert failed", target=target.name, attempt=self._failures)
        delay = backoff(
            self._failures, base=settings.retry_base_seconds, ceiling=settings.retry_ceiling_seconds
        )
        worker.alerts.deferred(target.key, alerts, delay)

    def _body(self, alerts: list[Alert]) -> str:
        summaries = Queue(self._worker.connection).summaries([alert.job_id for alert in alerts])
        console = str(self._worker.settings.console_url).rstrip("/")
        lines = []
        for kind, job_id in alerts:
            reason = f": {IN_PLAIN_WORDS[summaries[job_id][0].reason]}" if job_id in summaries else ""
            # The id is a producer's text. Encoded in the link, it can be no markup or mention.
            lines.append(f"{kind.capitalize()}{reason}\n{console}/case?{urlencode({'id': job_id})}")
        return "\n\n".join(lines)


def _title(alerts: list[Alert]) -> str:
    cases = len({alert.job_id for alert in alerts})
    return "makegood: a case needs a person" if cases == 1 else f"makegood: {cases} cases need a person"
