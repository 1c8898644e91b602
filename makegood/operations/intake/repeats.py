"""Rows of one file that make the same claim, and so are one job."""

from makegood.domain.jobs import JobRequest, read_request

_JOINED = ("message", "metadata")


def joined(first: JobRequest, repeat: JobRequest) -> JobRequest:
    """The first, with the words of both. Raises `InvalidInput` if they are too long for one job."""
    words = {name: _both(getattr(first, name), getattr(repeat, name)) for name in _JOINED}
    return read_request(dict(first) | words)


def _both(one: object, other: object) -> object:
    if other is None or one == other:
        return one
    if one is None:
        return other
    if isinstance(one, dict) and isinstance(other, dict):
        return {key: _both(one.get(key), other.get(key)) for key in one | other}
    if isinstance(one, str) and isinstance(other, str):
        return one if f"\n\n{other}\n\n" in f"\n\n{one}\n\n" else f"{one}\n\n{other}"
    return [one, other]


def doubt(first: JobRequest, repeat: JobRequest, *, order_line: bool) -> str | None:
    """Why the repeat may be meant as a claim of its own. `order_line` is for a line of an order export."""
    if first.dry_run != repeat.dry_run:
        return "only one of them is a dry run; delete one"
    if len({first.customer_id, repeat.customer_id} - {None}) > 1:
        return "for another customer; correct one"
    if not (first.items or first.amount) or first.refund_id:
        return None
    if order_line or (repeat.metadata and repeat.metadata != first.metadata):
        what = "units" if first.items else "sums"
        return f"may be a second claim; add up the {what} in one row if it is, or else delete it"
    return None


def left_out(first: JobRequest, repeat: JobRequest) -> list[str]:
    """The fields that the repeat gives, and the job does not take."""
    given = repeat.model_dump(exclude_defaults=True, exclude={"order_id", *_JOINED})
    return [name for name in given if getattr(first, name) != getattr(repeat, name)]
