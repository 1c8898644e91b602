"""makegood's checks as a DSPy reward: a program of your own writes until its message is true.

python dspy_reward.py openai/MODEL
"""

import os
import sys
from typing import Any

import dspy

import makegood

FACTS = {"order_id": "A-1002", "locale": "en", "outcome": "refunded", "amount": "12.50", "currency": "USD"}


def is_true(inputs: dict[str, Any], prediction: dspy.Prediction) -> float:
    return float(makegood.check(prediction.message, inputs["facts"]).passed)


dspy.configure(lm=dspy.LM(sys.argv[1], model_type="chat", api_base=os.environ.get("OPENAI_BASE_URL")))
write = dspy.Predict(dspy.Signature("facts: dict -> message", "Tell the customer about their refund."))
best = dspy.BestOfN(write, N=3, reward_fn=is_true, threshold=1)(facts=FACTS)

# The best of three may still be untrue.
if findings := makegood.check(best.message, FACTS).findings:
    sys.exit("\n".join(finding.message for finding in findings))
print(best.message)
