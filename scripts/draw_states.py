"""Draws the diagrams in docs/architecture.md from the table of moves. Run it after changing the table."""

import re
from collections import defaultdict
from pathlib import Path

from makegood.domain.jobs import Status
from makegood.domain.states import ANY_STEP, MOVES, Move

PAGE = Path(__file__).resolve().parent.parent / "docs" / "architecture.md"


def diagrams() -> list[str]:
    """Of the statuses, then of the steps."""
    statuses: dict[tuple[str, str], list[Move]] = defaultdict(list)
    steps: dict[tuple[str, str], list[Move]] = defaultdict(list)
    for move, rule in MOVES.items():
        if rule.statuses != (rule.to_status,):
            for status in rule.statuses:
                statuses[status or "[*]", rule.to_status].append(move)
        if rule.to_step and rule.statuses == (Status.RUNNING,) and rule.steps != ANY_STEP:
            for step in rule.steps:
                steps[step, rule.to_step].append(move)
        elif rule.to_step and rule.statuses == (Status.ESCALATED,):
            steps["reviewer", rule.to_step].append(move)
    return [_mermaid(statuses), _mermaid(steps)]


def _mermaid(arrows: dict[tuple[str, str], list[Move]]) -> str:
    lines = [
        f"    {start} --> {end}: {', '.join(move.name.lower().replace('_', ' ') for move in moves)}\n"
        for (start, end), moves in arrows.items()
        if start != end
    ]
    return f"```mermaid\nstateDiagram-v2\n{''.join(lines)}```"


def redrawn(page: str) -> str:
    drawn = iter(diagrams())
    return re.sub(r"```mermaid\n.*?```", lambda _: next(drawn), page, flags=re.DOTALL)


if __name__ == "__main__":
    PAGE.write_text(redrawn(PAGE.read_text("utf-8")), "utf-8")
