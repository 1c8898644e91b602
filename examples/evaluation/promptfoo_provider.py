"""A Promptfoo provider: the prompt names a scenario, and the output is the message to the customer."""

from typing import Any

import makegood


def call_api(prompt: str, options: dict[str, Any], context: dict[str, Any]) -> dict[str, Any]:
    run = makegood.run_scenario(prompt, setup=options["config"].get("setup"))
    return {"output": run.reply or run.ended, "metadata": run.model_dump(mode="json")}
