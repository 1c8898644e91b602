"""Finding jobs in any status by a whole id."""

from dataclasses import dataclass
from typing import Literal, get_args

from makegood.domain.jobs import Job
from makegood.domain.orders import guest_key
from makegood.operations.service import Service

Match = Literal["job", "customer", "order"]
PAGE = 50


@dataclass(frozen=True)
class Matches:
    """The jobs that one kind of id matched, newest first. One that cannot be read is only its id."""

    match: Match
    jobs: list[Job | str]
    skipped: int
    total: int


def ids_matching(service: Service, text: str, only: Match | None = None) -> dict[Match, list[str]]:
    """Newest first. One customer's id can be another's order, so the kinds stay apart."""
    if not (text := text.strip()).isprintable():
        return {}
    # People type an order's number as the shop prints it, or in lower case.
    spellings = {text, text.upper(), text.lower(), text.removeprefix("#")}
    found: dict[Match, list[str]] = {}
    for match in (only,) if only else get_args(Match):
        if match == "job":
            found[match] = [record.id for record in service.jobs.many(sorted(spellings))]
            continue
        names = spellings | ({guest_key(text)} if match == "customer" and "@" in text else set())
        places = {job_id: place for name in names for job_id, place in service.jobs.about(match, name)}
        found[match] = sorted(places, key=places.__getitem__, reverse=True)
    return {match: ids for match, ids in found.items() if ids}


def jobs_matching(service: Service, text: str, only: Match | None, skip: int) -> list[Matches]:
    return [
        Matches(match, _reports(service, ids[skip : skip + PAGE]), skip, len(ids))
        for match, ids in ids_matching(service, text, only).items()
    ]


def _reports(service: Service, ids: list[str]) -> list[Job | str]:
    reports: list[Job | str] = []
    for record in service.jobs.many(ids):
        try:
            reports.append(record.report() if record.readable else record.id)
        except (ValueError, KeyError):
            reports.append(record.id)
    return reports
