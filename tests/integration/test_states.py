import re
import runpy
from pathlib import Path

import pytest

from makegood.domain.errors import StoreUnavailable
from makegood.domain.progress import Progress
from makegood.domain.states import MOVES, IllegalMove, Move, Step
from makegood.job.transitions import Advance
from support import snapshots
from support.orders import missing

ROOT = Path(__file__).parents[2]


def test_every_move_is_in_the_table_and_somebody_makes_it():
    sources = (path for kind in ("py", "lua") for path in (ROOT / "makegood").rglob(f"*.{kind}"))
    code = "".join(path.read_text("utf-8") for path in sources if path.name != "states.py")

    assert set(MOVES) == set(Move)
    assert [move for move in Move if not re.search(rf"Move\.{move.name}\b|move\(id, '{move}'", code)] == []


def test_a_move_from_the_wrong_step_is_refused():
    assert Progress(step=Step.DECIDE).after(Move.INTEND).step is Step.PAY
    with pytest.raises(IllegalMove, match=r"INTEND .* write"):
        Progress(step=Step.WRITE).after(Move.INTEND)


def test_a_step_that_would_skip_to_paying_sends_its_job_to_a_person(world, monkeypatch):
    monkeypatch.setattr("makegood.job.runner.screen", lambda ctx: Advance(Move.INTEND, ctx.job.progress))

    entry = world.run(missing()).escalation
    assert (entry.reason, "IllegalMove" in entry.detail, world.sends()) == ("internal_error", True, [])


@pytest.mark.parametrize("move", [Move.CANCEL, Move.RETRY, Move.CLOSE])
def test_redis_refuses_a_move_from_the_wrong_status_and_changes_nothing(world, move):
    world.run(missing())
    record, before = world.service.jobs.get("job"), snapshots.dump(world)

    with pytest.raises(StoreUnavailable, match=f"illegal move: {move} from done"):
        world.service.jobs.intervene(record, move, record.progress)
    assert snapshots.dump(world) == before


def test_the_manuals_diagrams_are_drawn_from_the_table():
    drawing = runpy.run_path(str(ROOT / "scripts" / "draw_states.py"))
    page = drawing["PAGE"].read_text("utf-8")

    assert [diagram in page for diagram in drawing["diagrams"]()] == [True, True], (
        "run scripts/draw_states.py"
    )
