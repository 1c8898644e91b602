"""Prometheus metrics. They are read from Redis at each scrape, so any one server speaks for the fleet."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from makegood.domain.errors import AccessDenied, StoreUnavailable
from makegood.operations.reports.overview import Overview, overview
from makegood.store.fleet.gates import Pause
from makegood.web.requests import TheService, is_key

router = APIRouter(include_in_schema=False)
_bearer = HTTPBearer(auto_error=False)

_Sample = int | Decimal


async def _scraper(
    request: Request, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> None:
    token = request.app.state.settings.metrics_token
    if not (token and given and is_key(given, token)):
        raise AccessDenied("send MAKEGOOD_METRICS_TOKEN as Authorization: Bearer TOKEN")


@router.get("/metrics", dependencies=[Depends(_scraper)])
def metrics(service: TheService) -> Response:
    try:
        now = overview(service)
    except StoreUnavailable:
        # A failed scrape would not tell Redis's outage from this server's.
        now = None
    return Response(generate_latest(_Figures(now)), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@dataclass(frozen=True)
class _Figures:
    now: Overview | None

    def collect(self) -> Iterator[Metric]:
        yield _gauge(
            "redis_up", "Whether Redis answered. If not, there are no other figures.", bool(self.now)
        )
        if self.now:
            yield _gauge("redis_writable", "Whether Redis takes writes.", not self.now.redis_fault)
            yield from _of_jobs(self.now)
            yield from _of_mail(self.now)
            yield from _of_gates(self.now)
            yield from _of_money(self.now)


def _of_jobs(now: Overview) -> Iterator[Metric]:
    oldest = now.oldest_escalation
    yield _gauges("jobs", "Jobs in each status.", "status", {str(s): n for s, n in now.jobs.items()})
    yield _gauge(
        "oldest_escalation_timestamp_seconds",
        "When the longest-waiting escalation began. Absent while there is none.",
        None if oldest is None else int(oldest.timestamp()),
    )
    yield _gauge("workers", "Workers that reported within their lease time.", len(now.workers))
    yield _gauge("dry_run", "Whether the workers only make dry runs.", now.dry_run)
    webhooks = {"pending": now.webhooks_pending, "given_up": now.webhooks_given_up}
    yield _gauges("webhooks", "Webhooks that have not been delivered.", "state", webhooks)


def _of_mail(now: Overview) -> Iterator[Metric]:
    reader, replies = now.mail.reader, now.mail.replies
    yield _gauge(
        "mailbox_read_timestamp_seconds",
        "When the mailbox was last read; 0 if that has never worked. Absent if no reader has run.",
        None if reader is None else int(reader.read_at.timestamp()) if reader.read_at else 0,
    )
    yield _gauge("mails_waiting", "Mails to customers that have yet to go out.", replies.waiting)
    ended = CounterMetricFamily(
        "makegood_mails", "Mails to customers. A bounced one is both.", labels=["state"]
    )
    ended.add_metric(["sent"], replies.sent)
    ended.add_metric(["failed"], replies.failed)
    yield ended
    yield _gauge(
        "team_alerts_waiting", "Alerts about cases that have yet to reach the team.", now.alerts_waiting
    )


def _of_gates(now: Overview) -> Iterator[Metric]:
    shut = {gate.name for gate in now.shut}
    pauses = {pause.name.lower(): pause in shut for pause in Pause}
    yield _gauges("paused", "Whether a pause is on.", "scope", pauses)
    tripped = {gate.name: 1 for gate in now.breakers}
    yield _gauges("breaker_tripped", "Present for each breaker that holds calls back.", "breaker", tripped)
    yield _gauge("model_budget_used_up", "Whether the daily budget holds calls back.", bool(now.budget))
    held = {gate.name: gate.jobs_waiting for gate in now.shut}
    yield _gauges("jobs_held", "Jobs that wait at a pause, a breaker or the budget.", "gate", held)


def _of_money(now: Overview) -> Iterator[Metric]:
    paid = {currency: now.today.payouts.get(currency, 0) for currency in now.currencies}
    yield _gauges("payouts_today", "Paid or being paid this UTC day, in major units.", "currency", paid)
    yield _gauges(
        "daily_payout_limit", "The policy's limit, in major units.", "currency", now.daily_payout_limit
    )
    yield _gauge("model_spend_today_usd", "Spent or reserved this UTC day.", now.today.model_usd)
    yield _gauge("model_daily_budget_usd", "The fleet's budget. Absent if it has none.", now.daily_budget_usd)


# Prometheus knows only floats. Sums become floats in these two functions, and nowhere else.
def _gauge(name: str, meaning: str, value: _Sample | None) -> Metric:
    return GaugeMetricFamily(f"makegood_{name}", meaning, None if value is None else float(value))


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, _Sample]) -> Metric:
    family = GaugeMetricFamily(f"makegood_{name}", meaning, labels=[label])
    for labelled, value in values.items():
        family.add_metric([labelled], float(value))
    return family
