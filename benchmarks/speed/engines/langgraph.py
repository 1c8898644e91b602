"""LangGraph: a node for each step, and a checkpoint in SQLite before the next one starts.

It has no queue, so the driver's own threads invoke the graph.
"""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

from benchmarks.speed.stage import Json, Stage
from benchmarks.speed.steps import STEPS, steps_of
from makegood.domain.decisions import Decision
from makegood.domain.facts import Facts
from makegood.domain.orders import Claim, Order

from . import Services, direct


class Refund(TypedDict, total=False):
    job: Json
    read: bool
    claims: tuple[Claim, ...]
    decision: Decision
    order: Order
    refund_id: str
    facts: Facts
    draft: str
    mixed: bool
    reply: str


@contextmanager
def services(stage: Stage) -> Iterator[Services]:
    yield Services(f"{tempfile.mkdtemp(dir=stage.folder)}/checkpoints.sqlite", {})


class Driver(direct.Driver):
    def __init__(self, address: str) -> None:
        super().__init__(address)
        database = sqlite3.connect(address, check_same_thread=False)
        # SQLite's default, but a build may change it.
        database.execute("PRAGMA synchronous=FULL")
        builder: Any = StateGraph(Refund)
        builder.add_sequence(STEPS)
        builder.add_conditional_edges(START, lambda state: steps_of(state["job"])[0].__name__)
        self._graph = builder.compile(checkpointer=SqliteSaver(database))

    def _reply(self, job: Json) -> str | None:
        state = self._graph.invoke(
            {"job": job}, {"configurable": {"thread_id": job["id"]}}, durability="sync"
        )
        return str(state["reply"])
