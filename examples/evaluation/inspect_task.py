"""makegood's scenarios as an Inspect AI task. makegood calls its own model, so Inspect needs none.

makegood eval samples --only late > samples.jsonl
inspect eval inspect_task.py -T samples="$PWD/samples.jsonl" -T setup=mixed --model none
"""

import asyncio

from inspect_ai import Task, task
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver

import makegood


@solver
def run_job(setup: str | None) -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        run = await asyncio.to_thread(makegood.run_scenario, state.metadata["scenario"], setup=setup)
        state.output = ModelOutput.from_content("makegood", run.reply or "")
        state.store.set("run", run.model_dump(mode="json"))
        return state

    return solve


@scorer(metrics=[accuracy(), stderr()])
def graded() -> Scorer:
    async def score(state: TaskState, target: Target) -> Score:
        run = state.store.get("run")
        value = CORRECT if run["success"] else INCORRECT
        return Score(value=value, answer=run["ended"], explanation="; ".join(run["faults"]))

    return score


@task
def refunds(samples: str, setup: str | None = None) -> Task:
    dataset = json_dataset(samples, FieldSpec(id="name", target="ideal", metadata=["scenario"]))
    return Task(dataset=dataset, solver=run_job(setup), scorer=graded())
