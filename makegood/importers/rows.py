"""What a reader is told about a file of jobs, and what it gives back."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from makegood.domain.errors import InvalidInput
from makegood.domain.jobs import GOODWILL, JobRequest
from makegood.domain.sums import DecimalMark


@dataclass(frozen=True)
class Hints:
    """What the user says of a file. `defaults` are field values for the rows that lack them.

    `named` is from `--column`. `item_reasons` are the policy's reasons that concern items.
    """

    encoding: str | None = None
    decimal: DecimalMark | None = None
    sheet: str | None = None
    defaults: Mapping[str, str] = field(default_factory=dict)
    named: Mapping[str, str] = field(default_factory=dict)
    item_reasons: frozenset[str] = frozenset()


@dataclass(frozen=True)
class JobRow:
    """A request, or else the problem that keeps the row from being one.

    `reason` is a bad row's, which may be wrong too. `order_line` marks the claim on one line of an export.
    """

    place: str
    request: JobRequest | None = None
    problem: str | None = None
    derived_id: bool = False
    reason: str | None = None
    order_line: bool = False


class UnclearColumns(InvalidInput):
    """The header's problems. `rows` are read as far as they can be without the fields `in_doubt`."""

    def __init__(self, problems: list[str], in_doubt: set[str], rows: Iterator[JobRow]) -> None:
        super().__init__(*problems)
        self.in_doubt, self.rows = in_doubt, rows


@dataclass(frozen=True)
class JobFile:
    """Each iteration reads the file anew. `notes` say what was assumed or left out."""

    kind: Literal["json", "table"]
    notes: tuple[str, ...]
    _read: Callable[[], Iterator[JobRow]]

    def __iter__(self) -> Iterator[JobRow]:
        return self._read()


def add_defaults(job: dict[str, object], defaults: Mapping[str, str]) -> None:
    """Fill the fields that the job lacks, where its kind of claim can have them."""
    for name, value in defaults.items():
        if job.get(name) is None and name != "currency" and not (name == "reason" and job.get("refund_id")):
            job[name] = value
    if "currency" in defaults and job.get("currency") is None and job.get("reason") == GOODWILL:
        job["currency"] = defaults["currency"]
