"""What `makegood doctor` reports."""

from enum import StrEnum

from makegood.domain.base import Frozen


class Health(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILURE = "failure"
    SKIPPED = "skipped"


class Check(Frozen):
    area: str
    health: Health
    detail: str
    mend: str | None = None


class Area:
    """Makes one area's checks. A fault cannot be reported without saying how to mend it."""

    def __init__(self, name: str) -> None:
        self.name = name

    def ok(self, detail: str) -> Check:
        return Check(area=self.name, health=Health.OK, detail=detail)

    def skipped(self, detail: str) -> Check:
        return Check(area=self.name, health=Health.SKIPPED, detail=detail)

    def warning(self, detail: str, mend: str) -> Check:
        return Check(area=self.name, health=Health.WARNING, detail=detail, mend=mend)

    def failure(self, detail: str, mend: str) -> Check:
        return Check(area=self.name, health=Health.FAILURE, detail=detail, mend=mend)
