"""Runs complaints as whole jobs, with every model request written to a file for someone else to answer.

It shows how the prompts fare with a model that no API reaches. For `N-ROLE.request.json`, the answerer writes
`N-ROLE.answer.txt`: the reply's text, or for a tool call, `{"tool": NAME, "input": {...}}`. The figures in
docs/evaluation.md are from:

    python -m benchmarks.relay "$MAKEGOOD_TEST_DATA/messages/complaints.jsonl" DIR --now 2026-12-25T12:00Z
"""

import argparse
import itertools
import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, get_args

from makegood.job import preflight
from makegood.job.runner import run_job
from makegood.job.worker import Worker
from makegood.operations.intake import submit
from makegood.operations.records import lookup
from makegood.operations.service import Service
from makegood.sandbox.model import Reply, Role, StandInModel, calls, says
from makegood.sandbox.process import wait_until
from makegood.sandbox.redis import LocalRedis
from makegood.sandbox.shop import SampleShop
from makegood.settings.environment import WorkerSettings

Json = dict[str, Any]

_PATIENCE_SECONDS = 3600
_numbers = itertools.count(1)


def _relay(folder: Path, role: Role, request: Json) -> Reply:
    stem = f"{next(_numbers):03}-{role}"
    (folder / f"{stem}.request.json").write_text(json.dumps(request, ensure_ascii=False), "utf-8")
    answer = folder / f"{stem}.answer.txt"
    text = wait_until(
        lambda: answer.exists() and answer.read_text("utf-8").strip(), timeout=_PATIENCE_SECONDS
    )
    with suppress(ValueError, KeyError, TypeError):
        call = json.loads(str(text))
        return calls((call["tool"], call["input"]))
    return says(str(text))


def _shifted(value: Any, written_at: datetime) -> Any:
    """Its times, moved on to keep their distance from now."""
    if isinstance(value, dict):
        return {name: _shifted(item, written_at) for name, item in value.items()}
    if isinstance(value, list):
        return [_shifted(item, written_at) for item in value]
    with suppress(ValueError, TypeError):
        return (datetime.fromisoformat(value) - written_at + datetime.now(UTC)).isoformat()
    return value


def _told(service: Service, row: Json) -> Json:
    story = lookup.story(service, row["job"]["id"])
    entry = story.escalation
    return {
        "id": story.id,
        "message": story.request.message,
        "right": row.get("right"),
        "ending": f"{entry.reason}{', urgent' * entry.urgent}: {entry.detail}" if entry else story.outcome,
        "refund": story.refund and f"{story.refund.amount:f} {story.refund.currency}",
        "follow_up": any(event.type == "follow_up" for event in story.events),
        "refused": [finding.message for draft in story.drafts for finding in draft.findings],
        "reply": entry.holding_message if entry else story.reply,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("complaints", type=Path, help="JSON Lines of job, order and delivery")
    parser.add_argument("folder", type=Path, help="for the requests and their answers")
    parser.add_argument(
        "--now", type=datetime.fromisoformat, default=datetime.now(UTC), help="the file's own"
    )
    options = parser.parse_args()
    rows = [json.loads(line) for line in options.complaints.read_text("utf-8").splitlines()]
    options.folder.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as data,
        LocalRedis(Path(data)) as redis,
        SampleShop() as shop,
        StandInModel() as model,
    ):
        model.behaviour = {role: partial(_relay, options.folder, role) for role in get_args(Role)}
        settings = WorkerSettings.read(
            redis_url=redis.url,
            shop_url=shop.url,
            ANTHROPIC_API_KEY="unused",
            ANTHROPIC_BASE_URL=model.url,
            model_timeout_seconds=_PATIENCE_SECONDS,
            max_run_seconds=4 * _PATIENCE_SECONDS,
        )
        worker = Worker(settings, preflight.check(settings))
        with Service(settings) as service, closing(worker.connection), ThreadPoolExecutor(len(rows)) as pool:
            for row in rows:
                shop.add(_shifted(row["order"], options.now), _shifted(row.get("delivery"), options.now))
                submit.submit(service, submit.validate(service, row["job"]))
            list(pool.map(partial(run_job, worker), (row["job"]["id"] for row in rows)))
            for row in rows:
                print(json.dumps(_told(service, row), ensure_ascii=False))
    (options.folder / "done").touch()


if __name__ == "__main__":
    main()
