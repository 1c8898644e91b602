"""The stand-in model as reader. It goes by keywords, so it shows the way of a job and nothing of a model."""

import json
import re

from makegood.sandbox import keywords
from makegood.sandbox.replies import Reply, says
from makegood.sandbox.server import Json
from makegood.sandbox.transcript import output_format, task_of

_LANGUAGES = {
    "en": r"(?i)\bin english\b",
    "th": "[\u0e00-\u0e7f]",
    "ja": "[\u3040-\u30ff]",
    "zh": "[\u4e00-\u9fff]",
    "ru": "[\u0400-\u04ff]",
    "ar": "[\u0600-\u06ff]",
    "de": r"(?i)\b(?:ist|sind|nicht|meine?|bestellung|danke)\b",
}
_LEGAL = re.compile(
    r"\b(?:lawyer|attorney|legal|sue|lawsuit|court)\b|ทนาย|ฟ้อง|律师|起诉|法院|юрист|адвокат|\bсуд", re.I
)
_CHARGEBACK = re.compile(r"\bcharge-?back\b", re.I)
_REPLACEMENT = re.compile(r"\b(?:replacement|a new one)\b", re.I)
_OTHER_REQUEST = re.compile(r"\b(?:invoice|receipt|driver)\b", re.I)
_ONLY_THANKS = re.compile(r"\W*(?:(?:ok|great|many|vielen|thanks?|you|very|so|much|a lot|danke?)\W*)+", re.I)
_UNRELATED = re.compile(r"\b(?:job application|vacancy|wholesale|newsletter)\b", re.I)
# The code finds longer numbers by itself.
_SHORT_NUMBER = re.compile(r"\b(?:order|bestellung) ([0-9]{1,3})[.!]?$", re.I | re.M)
_SIGNED = re.compile(r"\b(?:Regards|Thanks), ([A-Z][a-z]+)\W*$")


def read(request: Json) -> Reply:
    message = task_of(request)["customer_message"]
    concerns = {"legal": _LEGAL, "health": keywords.FOR_A_PERSON, "chargeback": _CHARGEBACK}
    wants = "replacement" if _REPLACEMENT.search(message) else "refund"
    signed = _SIGNED.search(message)
    reading = {
        "language": next((tag for tag, letters in _LANGUAGES.items() if re.search(letters, message)), ""),
        "concern": next((name for name, words in concerns.items() if words.search(message)), "none"),
        "wants": "nothing" if _ONLY_THANKS.fullmatch(message[:80]) else wants,
        "name": signed[1] if signed else "",
        "other_requests": [one.strip() for one in re.split("[.!?]", message) if _OTHER_REQUEST.search(one)],
    }
    asked = (output_format(request) or {}).get("schema", {}).get("properties", {})
    unrelated, number = _UNRELATED.search(message), _SHORT_NUMBER.search(message)
    further = {
        "order_number": number[1] if number else "",
        "unrelated_topic": unrelated[0] if unrelated else "",
    }
    reading |= {name: value for name, value in further.items() if name in asked}
    return says(json.dumps(reading, ensure_ascii=False))
