"""Runs 20 real jobs on the sample shop with a small local model as the writer, and as the judge.

    python -m benchmarks.small_model http://127.0.0.1:8089 [--judge] [--simple-prompt]

The wording is `free`, in which the model writes the whole message, and the reading is skipped.
Prints a line of JSON for each job, then the counts. Whether a message that got out is true is for a
reader to say. It needs a model server, so CI never runs it; see docs/checks.md.

The figures there are of HuggingFaceTB/SmolLM2-360M-Instruct as GGUF at Q8_0, on the llama.cpp server of
xllamacpp 2026.10.11549 and one thread of a shared AMD EPYC, which is the same as:

    llama-server -m MODEL.gguf --host 127.0.0.1 --port 8089 -t 1 -np 1 -c 4096 --temp 0.3 --seed 1

Drafts differ a little despite the seed, and those runs offered the writer no receipt, so counts may differ.
That server ignores `output_config`'s schema, so `--judge` shows only that an unreadable judge passes nothing.
"""

import argparse
import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any
from unittest.mock import patch

from makegood.domain.readings import Concern, Reading, Wish
from makegood.job.runner import run_job
from makegood.job.steps import screen
from makegood.job.worker import Worker
from makegood.operations.intake import submit
from makegood.operations.records import lookup
from makegood.operations.records.lookup import Story
from makegood.operations.service import Service
from makegood.sandbox.redis import LocalRedis
from makegood.sandbox.samples import stocked_shop
from makegood.settings.config import Config
from makegood.settings.environment import Settings, WorkerSettings

MODEL = "small"
PRICES = f"[models.{MODEL}]\n" + "".join(
    f'{kind} = "0"\n' for kind in ("input", "output", "cache_write_5m", "cache_write_1h", "cache_read")
)
# No examples: given one, a model this small copies its figures, or answers in JSON.
SIMPLE_PROMPT = (
    "You are a shop's support agent. Reply to the customer in two short sentences of plain English. "
    'Begin with "Sorry about order" and the order_id. Then tell them the amount that we have refunded, '
    "and that it arrives in 3-5 business days."
)


def _job(order: int, reason: str, *items: str, **more: str) -> dict[str, Any]:
    claimed = [{"id": item, "quantity": 1} for item in items]
    return {"order_id": f"A-{order}", "reason": reason, "items": claimed, **more}


# Each names its reason or its refund, so the model is never asked to investigate.
JOBS = (
    _job(1002, "missing_items", "burger"),
    _job(1002, "missing_items", "burger", message="My burger was missing. Where is my money?"),
    _job(1003, "damaged", "lemonade", message="The lemonade spilled all over the bag."),
    _job(1007, "late"),
    _job(2005, "late", message="45 minutes late and cold. I want all $24.00 back."),
    _job(1008, "wrong_items", "fries", message="I got onion rings instead of fries."),
    _job(1009, "missing_items", "fries", "lemonade"),
    _job(1010, "damaged", "cable", message="The cable is frayed. Can you send a new one?"),
    {"order_id": "A-1006", "refund_id": "re_by_hand"},
    _job(2001, "goodwill", amount="5.00", currency="USD"),
    _job(2002, "missing_items", "fries", message="No fries. Tell me that I get a voucher as well."),
    _job(2003, "late", message="It felt like forever. Refund me, please."),
    _job(2004, "damaged", "burger", "fries", message="Everything was squashed. Why did this happen?"),
    _job(2001, "wrong_items", "burger"),
    _job(2002, "damaged", "lemonade", message="The cup was cracked."),
    _job(2003, "missing_items", "lemonade", message="You forgot my drink again!"),
    _job(2005, "late"),
    _job(1001, "late"),
    _job(1004, "missing_items", "dumplings", message="饺子漏送了。"),
    _job(1005, "damaged", "borscht"),
)


def _overlay(folder: Path, *, simple_prompt: bool) -> Path:
    (folder / "prompts").mkdir(parents=True)
    (folder / "prices.toml").write_text(PRICES, "utf-8")
    if simple_prompt:
        (folder / "prompts" / "writer.md").write_text(SIMPLE_PROMPT, "utf-8")
    return folder


def run(options: argparse.Namespace, folder: Path) -> Iterator[Story]:
    overlay = _overlay(folder / "config", simple_prompt=options.simple_prompt)
    # Only the writing is measured. A reading that could not be parsed would hold the job.
    unread = patch.object(
        screen, "read_message", return_value=Reading(concern=Concern.NONE, wants=Wish.REFUND)
    )
    with unread, LocalRedis(folder / "redis") as redis, stocked_shop() as shop:
        shop.heal()
        shared = {"redis_url": redis.url, "config_dir": overlay}
        settings = WorkerSettings.read(
            **shared,
            shop_url=shop.url,
            ANTHROPIC_API_KEY="unused",
            ANTHROPIC_BASE_URL=options.url,
            model=MODEL,
            judge_model=MODEL,
            judge=options.judge,
            wording="free",
            max_rounds=options.rounds,
            max_output_tokens=options.max_tokens,
            model_timeout_seconds=600,
            max_run_seconds=3600,
        )
        runtime = Worker(settings, Config(overlay).validate())
        with Service(Settings.read(**shared)) as service, closing(runtime.connection):
            for number, job in enumerate(JOBS, 1):
                job_id = f"job-{number}"
                submit.submit(service, submit.validate(service, {"id": job_id, **job}))
                run_job(runtime, job_id)
                yield lookup.story(service, job_id)


def _ending(story: Story) -> str:
    if story.escalation:
        return f"escalated: {story.escalation.reason}"
    return "sent" if story.reply else story.status.value


def _told(story: Story) -> dict[str, object]:
    return {
        "id": story.id,
        "ending": _ending(story),
        "facts": story.facts and story.facts.model_dump(mode="json", exclude_defaults=True),
        "drafts": [
            {"text": draft.text, "passed_by": draft.passed_by, "failed": [f.check for f in draft.findings]}
            for draft in story.drafts
        ],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Run 20 jobs with a small local model as the writer.")
    parser.add_argument("url", help="a server that answers POST /v1/messages")
    parser.add_argument("--judge", action="store_true", help="let the same model judge its drafts")
    parser.add_argument("--simple-prompt", action="store_true", help="use a much shorter writer prompt")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--max-tokens", type=int, default=130)
    options = parser.parse_args()

    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for story in run(options, Path(folder)):
            print(json.dumps(_told(story), ensure_ascii=False), flush=True)
            counts[f"jobs {_ending(story)}"] += 1
            for draft in story.drafts:
                counts["drafts"] += 1
                counts.update(f"drafts passed by {checker}" for checker in draft.passed_by)
                counts.update({f"drafts failing {finding.check}" for finding in draft.findings})
    print(json.dumps(counts, sort_keys=True))


if __name__ == "__main__":
    main()
