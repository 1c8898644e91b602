"""LangGraph, whichever its saver: a node for each step, and a checkpoint before the next one starts.

It has no queue, so the driver's own threads invoke the graph.
"""

from importlib.metadata import version
from typing import Any, TypedDict

from langgraph.graph import START, StateGraph

from benchmarks.speed.stage import Json
from benchmarks.speed.steps import STEPS, steps_of
from makegood.domain.decisions import Decision
from makegood.domain.facts import Facts
from makegood.domain.orders import Claim, Order

SETUP = f'LangGraph {version("langgraph")}, durability="sync", no queue'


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


def compiled(saver: object) -> Any:
    builder: Any = StateGraph(Refund)
    builder.add_sequence(STEPS)
    builder.add_conditional_edges(START, lambda state: steps_of(state["job"])[0].__name__)
    return builder.compile(checkpointer=saver)


def reply(graph: Any, job: Json) -> str:
    state = graph.invoke({"job": job}, {"configurable": {"thread_id": job["id"]}}, durability="sync")
    return str(state["reply"])
