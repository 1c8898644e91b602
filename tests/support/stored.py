"""The files in which a release's stored data is kept for later releases to open."""

import json
import re
from datetime import date, timedelta

DAY_MS = 86_400_000
_LINE_PER_FIELD = 4
# In a key, in a field, and as a key of the JSON that `tallied:{id}` holds.
_DAY_NUMBER = r'("payouts:|"spend:|"tally:|"day": |\\"(?=\d{5}\\":\{))(\d+)'


def shifted(text, days):
    """Move every time in a file by whole days, which keeps each day's totals with their day."""
    taken_at = json.loads(text)["taken_at"]

    def moment(match):
        return str(int(match[0]) + days * DAY_MS) if abs(int(match[0]) - taken_at) < DAY_MS else match[0]

    text = re.sub(r"\b\d{13}\b", moment, text)
    text = re.sub(r"\d{4}-\d\d-\d\d(?=T)", lambda m: str(date.fromisoformat(m[0]) + timedelta(days)), text)
    return re.sub(_DAY_NUMBER, lambda m: f"{m[1]}{int(m[2]) + days}", text)


def to_text(taken_at, keys, orders):
    """JSON that Redis holds as a string is written out as JSON, one field to a line."""
    opened = _each_value(keys, lambda v: json.loads(v) if str(v).startswith(("{", "[")) else v)
    return _lines({"taken_at": taken_at, "redis": opened, "shop": {o["id"]: o for o in orders}}) + "\n"


def from_text(text):
    """The Redis keys and the shop's orders."""

    def packed(value):
        compact = {"ensure_ascii": False, "separators": (",", ":")}
        return json.dumps(value, **compact) if isinstance(value, dict | list) else value

    data = json.loads(text)
    return _each_value(data["redis"], packed), list(data["shop"].values())


def _each_value(keys, change):
    def within(value):
        if isinstance(value, dict):
            return {name: change(item) for name, item in value.items()}
        return list(map(change, value)) if isinstance(value, list) else value

    return {key: {kind: within(value) for kind, value in typed.items()} for key, typed in keys.items()}


def _lines(value, depth=0):
    flat = json.dumps(value, ensure_ascii=False)
    if depth == _LINE_PER_FIELD or len(flat) < 100 or not isinstance(value, dict | list):
        return flat
    if isinstance(value, dict):
        items = [f"{json.dumps(name)}: {_lines(item, depth + 1)}" for name, item in value.items()]
    else:
        items = [_lines(item, depth + 1) for item in value]
    body = ",\n".join(f"{' ' * (depth + 1)}{item}" for item in items)
    return f"{flat[0]}\n{body}\n{' ' * depth}{flat[-1]}"
