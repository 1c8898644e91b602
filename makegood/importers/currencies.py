"""The currency of a table's row."""

from makegood.domain.currency_marks import meanings


def settle(marks: list[str], default: str | None) -> str:
    """The one currency that fits all of a row's marks. The default only decides what they leave open."""
    if not marks:
        if default is None:
            raise ValueError("has no currency; add a currency column, or use --currency")
        return default
    fitting = [code for code in meanings(marks[0]) if all(code in meanings(mark) for mark in marks[1:])]
    if not fitting:
        raise ValueError(f"is given both in {' and in '.join(dict.fromkeys(marks))}; make them agree")
    if len(fitting) == 1:
        return fitting[0]
    if default in fitting:
        return default
    if default:
        raise ValueError(
            f"is in {marks[0]}, which does not fit --currency {default}; give the row's currency"
        )
    raise ValueError(
        f"is in {marks[0]}, which could be {' or '.join(fitting[:2])}; "
        "add a currency column, or use --currency"
    )
