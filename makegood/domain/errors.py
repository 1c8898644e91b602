"""The errors that makegood raises on purpose. Each message is one line, fit to show to a person."""

from pydantic import ValidationError


class MakegoodError(Exception):
    """The base of every error that makegood raises on purpose."""


class ConfigError(MakegoodError):
    """A setting or a config file is missing or wrong."""


class InvalidInput(MakegoodError, ValueError):
    """A job, a set of facts or a file is malformed. Nothing was stored.

    Each of `args` is one problem, as "field: what is wrong" where a field is to blame.
    """

    def __str__(self) -> str:
        return "; ".join(self.args)


class AccessDenied(MakegoodError):
    """The HTTP API does not know this key."""


class JobConflict(MakegoodError):
    """The id already belongs to a job with other content, or from another producer."""


class JobNotFound(MakegoodError, LookupError):
    """No job has this id, or no batch this name."""


class ActionRefused(MakegoodError):
    """An action, such as cancelling, does not apply to the job as it stands. Nothing was changed."""


class NeedsLead(ActionRefused):
    """The reviewer's role does not allow it."""


class NewerFormat(MakegoodError):
    """A later release stored this, and this one leaves it alone."""

    def __init__(self, what: str) -> None:
        super().__init__(f"{what} was stored by a newer release of makegood; upgrade to work on it")


class StoreUnavailable(MakegoodError, ConnectionError):
    """Redis or the HTTP API did not answer, or would not write. Submitting the same job again is safe."""


class WaitTimeout(MakegoodError, TimeoutError):
    """The job did not end in time. It is still being worked on."""


MOST_PROBLEMS = 1000
_PLAINER = {"extra_forbidden": "unknown field", "missing": "required"}


def explain(error: ValidationError) -> str:
    return "; ".join(problems_in(error))


def problems_in(error: ValidationError) -> list[str]:
    """Name each bad field and its fault, without the value: it may be a secret or a customer's words."""
    if error.error_count() > MOST_PROBLEMS:
        # Putting them into words would take far more time and memory than the input did.
        return [f"has {error.error_count():,} faults, which is too many to list"]
    problems = []
    for problem in error.errors(include_input=False, include_url=False):
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
        message = _PLAINER.get(problem["type"], problem["msg"].removeprefix("Value error, "))
        problems.append(f"{path.lstrip('.')}: {message}" if path else message)
    return problems


def field_of(problem: str) -> str | None:
    """The field that a problem names, such as `items[0].quantity`."""
    field, colon, _ = problem.partition(": ")
    return field if colon else None
