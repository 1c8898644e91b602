"""A local Messages API server, reached through the real SDK.

It follows simple rules, makes planned mistakes, refuses what the real API refuses and keeps its own
bill. Its figures say nothing about Claude.
"""

import json
import threading
import time
import traceback
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import get_args
from urllib.parse import unquote

from makegood.sandbox import billing
from makegood.sandbox.clouds import Route, route_of
from makegood.sandbox.drafts import Mistake, judge, write
from makegood.sandbox.faults import Fault, Schedule, Status
from makegood.sandbox.investigator import investigate, order_id_in
from makegood.sandbox.reader import read
from makegood.sandbox.replies import Reply, calls, says
from makegood.sandbox.server import Incoming, Json, Response, Server, encode
from makegood.sandbox.transcript import Role, role_of, signature, task_of
from makegood.sandbox.validation import objection

__all__ = ["Call", "Mistake", "ModelRequest", "Reply", "Role", "StandInModel", "calls", "says"]

_ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}
_THOUGHT = "Let me work out what the customer is claiming."


@dataclass(frozen=True)
class ModelRequest:
    """One request for a message. `role` is None if it was unreadable, and `size` is in bytes."""

    role: Role | None
    order_id: str | None
    request: Json
    size: int
    time: float
    caller: str
    route: Route


@dataclass(frozen=True)
class Call(ModelRequest):
    """A request that was billed."""

    usage: Json
    cost_usd: Decimal
    request_id: str


class StandInModel(Server):
    def __init__(self, *, port: int = 0, latency: float = 0) -> None:
        self._first_latency = latency
        self._lock = threading.Lock()
        self._start_afresh()
        super().__init__(port)

    def _start_afresh(self) -> None:
        self.latency = self._first_latency
        self.inference_geo: str | None = None
        # If set, the key spans workspaces, and every request must name this one.
        self.workspace: str | None = None
        self.without_effort: set[str] = set()
        self.prices = dict(billing.PRICES)
        self.behaviour: dict[Role, Callable[[Json], Reply | None]] = {}
        self.chaos: Callable[[ModelRequest], Fault | None] | None = None
        self.requests: list[ModelRequest] = []
        self.calls: list[Call] = []
        self._plans: dict[str | None, list[Mistake]] = {}
        self._script: Schedule[Reply] = Schedule()
        self._cache = billing.PromptCache()

    def reset(self) -> None:
        """Forget the bill, the prompt cache, and all plans, scripts and faults."""
        with self._lock:
            self._start_afresh()
        self.heal()

    def billed_usd(self, order_id: str | None = None) -> Decimal:
        return sum((call.cost_usd for call in self.calls if order_id in (None, call.order_id)), Decimal(0))

    def plan(self, order_id: str, *mistakes: Mistake | str) -> None:
        """Put one mistake in each of the order's first drafts."""
        self._plans[order_id] = [Mistake(mistake) for mistake in mistakes]

    def script(self, role: Role, *replies: Reply, order_id: str | None = None) -> None:
        """Queue replies. They come before `behaviour`, which comes before the rules."""
        for reply in replies:
            self._script.add(reply, _known(role), order_id)

    def fail(
        self, role: Role | None, fault: Fault, *, times: int | None = 1, order_id: str | None = None
    ) -> None:
        """Meet the next matching requests with a fault; all of them if `times` is None."""
        self._faults.add(fault, role and _known(role), order_id, times)

    def _answer(self, incoming: Incoming) -> Response | None:
        if incoming.method == "GET" and incoming.path.startswith("/v1/models/"):
            return self._describe(incoming)
        if incoming.method != "POST" or not (route := route_of(incoming.path)):
            return self._error(404, "Not found")
        seen = _read(incoming, route)
        self.requests.append(seen)
        by_chance = self.chaos(seen) if self.chaos else None
        fault = self._faults.take(seen.role, seen.order_id) or by_chance
        if isinstance(fault, Status) and fault.code >= 400:
            # An HTTP error is never billed.
            fault = replace(fault, after=False)
        return self._act_out(fault, lambda: self._refusal(incoming, seen.request) or self._complete(seen))

    def _error(self, status: int, message: str) -> Response:
        kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
        request_id = _new_id("req")
        body = {"type": "error", "error": {"type": kind, "message": message}, "request_id": request_id}
        return Response(status, encode(body), {"request-id": request_id})

    def _describe(self, incoming: Incoming) -> Response:
        model = unquote(incoming.path.removeprefix("/v1/models/"))
        if refusal := self._stranger(incoming):
            return refusal
        if model not in self.prices:
            return self._error(404, f"model: {model}")
        info = {"type": "model", "id": model, "display_name": f"Stand-in for {model}", "lifecycle": "active"}
        return Response(200, encode({**info, "created_at": "1970-01-01T00:00:00Z"}))

    def _stranger(self, incoming: Incoming) -> Response | None:
        if not incoming.caller:
            return self._error(401, "An API key is required.")
        if self.workspace not in (None, incoming.headers.get("anthropic-workspace-id")):
            return self._error(
                400, "This key spans workspaces. Name one in the anthropic-workspace-id header."
            )
        return None

    def _refusal(self, incoming: Incoming, request: Json) -> Response | None:
        if refusal := self._stranger(incoming):
            return refusal
        if problem := objection(request):
            return self._error(400, problem)
        if request["model"] not in self.prices:
            return self._error(404, f"model: {request['model']}")
        if request["model"] in self.without_effort and "effort" in request.get("output_config", ()):
            return self._error(400, "This model does not support the effort parameter.")
        return None

    def _complete(self, seen: ModelRequest) -> Response:
        request = seen.request
        try:
            reply = self._reply(seen)
        except Exception as error:
            # A dropped connection would pass for a planned fault and be retried in silence.
            traceback.print_exc()
            return self._error(400, f"The stand-in model could not answer: {type(error).__name__}")
        reply, output_tokens = billing.cut_to(request["max_tokens"], reply)
        request_id = _new_id("req")
        message = {
            "id": _new_id("msg"),
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": [_finished(block, request) for block in reply.content],
            "stop_reason": reply.stop_reason,
            "stop_sequence": None,
            "usage": self._bill(seen, output_tokens, reply.usage, request_id),
        }
        self._closed.wait(self.latency)
        header = "x-amzn-requestid" if seen.route.platform == "bedrock" else "request-id"
        return Response(200, encode(message), {header: request_id})

    def _reply(self, seen: ModelRequest) -> Reply:
        request, role = seen.request, role_of(seen.request)
        if request["max_tokens"] == 1:
            # A probe, which must use up no script and no plan.
            return says("Hello.")
        reply = self._script.take(role, seen.order_id)
        if reply is None and role in self.behaviour:
            reply = self.behaviour[role](request)
        if role == "reader":
            return reply or read(request)
        if role == "writer":
            return reply or write(request, self._plans.get(seen.order_id, ()))
        if role == "judge":
            return reply or judge(request)
        reply = reply or investigate(request)
        if not reply.content or reply.content[0]["type"] == "thinking":
            return reply
        return replace(reply, content=[{"type": "thinking", "thinking": _THOUGHT}, *reply.content])

    def _bill(self, seen: ModelRequest, output_tokens: int, given: Json | None, request_id: str) -> Json:
        usage: Json = {"output_tokens": output_tokens, "inference_geo": self.inference_geo}
        with self._lock:
            if given is None:
                usage |= self._cache.input_usage(seen.request)
            else:
                usage |= {"input_tokens": billing.prompt_tokens(seen.request), **given}
            cost = billing.cost_usd(self.prices[seen.request["model"]], usage, regional=seen.route.regional)
            self.calls.append(Call(**vars(seen), usage=usage, cost_usd=cost, request_id=request_id))
        return usage


def _read(incoming: Incoming, route: Route) -> ModelRequest:
    request: Json = {}
    role = order_id = None
    try:
        request = route.plain({**json.loads(incoming.body)})
        role = role_of(request)
        task = task_of(request)
        order_id = order_id_in(task) if role in ("reader", "investigator") else task["facts"]["order_id"]
    except (ValueError, LookupError, TypeError, AttributeError):
        pass  # What is wrong with it is for validation to say.
    return ModelRequest(role, order_id, request, len(incoming.body), time.monotonic(), incoming.caller, route)


def _finished(block: Json, request: Json) -> Json:
    if block["type"] == "thinking":
        return {"signature": signature(request, len(request["messages"]), block["thinking"]), **block}
    return {"id": _new_id("toolu"), **block} if block["type"] == "tool_use" else block


def _known(role: Role) -> Role:
    if role not in get_args(Role):
        raise ValueError(f"the model has no role {role!r}")
    return role


def _new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"
