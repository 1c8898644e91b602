"""Writes a scenario as TOML, which the standard library can only read."""

import json
from collections.abc import Mapping
from typing import Any

_WIDTH = 100


def as_toml(scenario: Mapping[str, Any], heading: str = "") -> str:
    tables = [("[job]", scenario["job"]), ("[expect]", scenario["expect"])]
    tables += [("[[orders]]", order) for order in scenario.get("orders", ())]
    top = {key: value for key, value in scenario.items() if key not in ("job", "expect", "orders")}
    lines = [*(f"# {line}" for line in heading.splitlines()), *_lines(top)]
    for title, table in tables:
        lines += ["", title, *_lines(table)]
    return "\n".join(lines) + "\n"


def _lines(table: Mapping[str, Any]) -> list[str]:
    lines = []
    for key, value in table.items():
        line = f"{key} = {_value(value)}" if value is not None else ""
        if isinstance(value, list) and len(line) > _WIDTH:
            lines += [f"{key} = [", *(f"    {_value(item)}," for item in value), "]"]
        elif line:
            lines.append(line)
    return lines


def _value(value: object) -> str:
    if isinstance(value, dict):
        pairs = (f"{key} = {_value(item)}" for key, item in value.items() if item is not None)
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    # JSON's escapes are TOML's too. Whatever else a terminal might act on is escaped as well.
    text = json.dumps(value, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in text)
