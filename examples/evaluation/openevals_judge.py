"""makegood grades a run's money and facts, and an OpenEvals judge adds the tone, which makegood leaves out.

python openevals_judge.py openai:MODEL en-late-fee en-damaged-mugs
"""

import json
import sys

from openevals import create_llm_as_judge

import makegood

model, *scenarios = sys.argv[1:]
judge_tone = create_llm_as_judge(
    prompt="Is this message to a customer warm and plain, with no excuses?\n\n{outputs}",
    feedback_key="tone",
    model=model,
)

for scenario in scenarios:
    run = makegood.run_scenario(scenario)
    # A job that went to a person has no message to judge.
    tone = judge_tone(outputs=run.reply)["score"] if run.reply else None
    print(json.dumps({"scenario": run.scenario, "success": run.success, "faults": run.faults, "tone": tone}))
