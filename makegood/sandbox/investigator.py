"""The stand-in model as investigator: it turns a customer's words into claims, by keywords."""

import re
from itertools import takewhile

from makegood.sandbox import keywords
from makegood.sandbox.replies import Reply, calls, says
from makegood.sandbox.server import Json
from makegood.sandbox.transcript import blocks, json_in, task_of

_TOKEN = re.compile(r"#?[A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)*")
# Each item's name is swapped for one private-use character, so that no keyword is read inside it.
_FIRST_MARK = 0xE000
_MARK = re.compile("[\ue000-\uf8ff]")
_NUMBER = rf"(?<![0-9a-zа-я])([1-9][0-9]?|{'|'.join(keywords.NUMBERS)})"
_NUMBER_BEFORE = re.compile(rf"{_NUMBER}\s*(?:[x×份个杯件碗]|of (?:the|my))?\s*$", re.IGNORECASE)
_NUMBER_AFTER = re.compile(rf"[^0-9]{{0,12}}?(?:[x×]\s*([1-9][0-9]?)|{_NUMBER}\s*(?:จาน|ชิ้น|แก้ว|กล่อง|份|шт))")

Units = dict[str, int]


def order_id_in(task: Json) -> str | None:
    """The order's id, or else the word in the message that looks most like one."""
    if order := task.get("order"):
        return str(order["id"])
    if named := task.get("order_id"):
        return str(named)
    words = [word for word in _TOKEN.findall(task.get("customer_message", "")) if re.search("[0-9]", word)]
    likely = [word for word in words if not word[0].isdigit() and len(word) > 2]
    return next(iter(likely or [word for word in words if re.search("[0-9]{4}", word)]), None)


def investigate(request: Json) -> Reply:
    task = task_of(request)
    message, order = task.get("customer_message") or "", task.get("order")
    results = _tool_results(request)
    for tool, result in results:
        if result.get("is_error"):
            return says("NEEDS_INFO items" if tool == "issueRefund" else "NEEDS_INFO order")
        if tool == "getOrder":
            order = json_in(result.get("content")).get("order")
    if keywords.FOR_A_PERSON.search(message) and not task.get("cleared_by_a_person"):
        return calls(
            (
                "escalate",
                {"reason": "The customer speaks of illness, injury or legal action.", "urgent": True},
            )
        )
    if not order:
        order_id = _chosen(task, message) or order_id_in(task)
        if order_id and not results:
            return calls(("getOrder", {"order_id": order_id}))
        return says("NEEDS_INFO order")
    complaints = _complaints(message, order)
    if not (complaints or keywords.STATUS_QUESTION.search(message)):
        complaints = _complaints(". ".join([*_unsettled(task), message]), order)
    if not complaints:
        return says("ANSWER" if keywords.STATUS_QUESTION.search(message) else "NEEDS_INFO problem")
    if any(reason in keywords.ABOUT_ITEMS and not units for reason, units in complaints.items()):
        return says("NEEDS_INFO items")
    claims = [
        {"reason": reason, "items": [{"id": item, "quantity": count} for item, count in units.items()]}
        for reason, units in complaints.items()
    ]
    return calls(("issueRefund", {"order_id": order["id"], "claims": claims}))


def _chosen(task: Json, message: str) -> str | None:
    """The one of the customer's orders that has an item which the message names."""
    meant = [
        order["order_id"]
        for order in task.get("customers_orders", ())
        if any(item["name"].casefold() in message.casefold() for item in order.get("items", ()))
    ]
    return meant[0] if len(meant) == 1 else None


def _unsettled(task: Json) -> list[str]:
    """What the customer has written since their last refund."""
    turns = takewhile(lambda turn: turn.get("outcome") != "refunded", task.get("earlier_in_thread", [])[::-1])
    return [turn.get("customer", "") for turn in turns][::-1]


def _tool_results(request: Json) -> list[tuple[str, Json]]:
    content = [block for message in request["messages"] for block in blocks(message["content"])]
    tools = {block["id"]: block["name"] for block in content if block["type"] == "tool_use"}
    return [(tools[block["tool_use_id"]], block) for block in content if block["type"] == "tool_result"]


def _complaints(message: str, order: Json) -> dict[str, Units]:
    """Each reason in the message, with the items that it is about."""
    ids = list(dict.fromkeys(item["id"] for item in order["items"]))
    complaints: dict[str, Units] = {}
    mentioned: Units = {}
    for sentence in keywords.SENTENCE_END.split(_marked(message, order, ids)):
        waiting: Units = {}
        reason = None
        for clause in keywords.CLAUSE_END.split(sentence):
            named = _units(clause, ids)
            waiting |= named
            for found in _reasons(clause, about_a_part=bool(named) and len(ids) > 1):
                complaints.setdefault(found, {})
                if found in keywords.ABOUT_ITEMS:
                    reason = found
                    complaints[reason] |= waiting
                    waiting = {}
        (complaints[reason] if reason else mentioned).update(waiting)
    # "It was broken" is clear enough if only one item can be meant.
    candidates = mentioned or dict.fromkeys(ids, 1)
    for reason, units in complaints.items():
        if reason in keywords.ABOUT_ITEMS and not units and len(candidates) == 1:
            units.update(candidates)
    return complaints


def _marked(message: str, order: Json, ids: list[str]) -> str:
    text = _MARK.sub(" ", message)
    marks = {str(order["id"]): " "}
    for item in order["items"]:
        name = item.get("name") or ""
        for label in filter(None, (name, name.partition(" (")[0], item["id"], item["id"].replace("-", " "))):
            marks.setdefault(label, chr(_FIRST_MARK + ids.index(item["id"])))
    for label in sorted(marks, key=len, reverse=True):
        whole_word = rf"(?<![a-z0-9]){re.escape(label)}(?:e?s)?(?![a-z0-9])"
        text = re.sub(whole_word if label.isascii() else re.escape(label), marks[label], text, flags=re.I)
    return text


def _reasons(clause: str, *, about_a_part: bool) -> list[str]:
    found = [reason for reason, words in keywords.REASONS.items() if words.search(clause)]
    if about_a_part:
        found = ["missing_items" if reason == "not_delivered" else reason for reason in found]
    # One fault for a clause's items. The later reasons have the more specific words.
    of_items = [reason for reason in found if reason in keywords.ABOUT_ITEMS]
    return [reason for reason in found if reason not in of_items] + of_items[-1:]


def _units(clause: str, ids: list[str]) -> Units:
    units = {}
    for mark in _MARK.finditer(clause):
        after = _MARK.split(clause[mark.end() :])[0]
        number = _NUMBER_BEFORE.search(clause[: mark.start()]) or _NUMBER_AFTER.match(after)
        word = next(filter(None, number.groups())).lower() if number else "1"
        units[ids[ord(mark[0]) - _FIRST_MARK]] = keywords.NUMBERS.get(word) or int(word)
    return units
