"""What routes take from a request: the service, the producer, and a JSON body within limits."""

import hashlib
import hmac
import re
from itertools import accumulate
from typing import Annotated, TypeVar

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import SecretStr, ValidationError
from starlette.requests import ClientDisconnect

from makegood.domain.base import Frozen
from makegood.domain.errors import AccessDenied, InvalidInput, problems_in
from makegood.importers.json_rows import read_json
from makegood.operations.service import Service

MAX_JOB_BYTES = 1_000_000
MAX_BATCH_BYTES = 10_000_000
MAX_DEPTH = 32
MAX_VALUES = 500_000

M = TypeVar("M", bound=Frozen)

# The closing quote is optional, so that an unfinished string cannot make the search start over.
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_bearer = HTTPBearer(auto_error=False, description="A producer's key, from MAKEGOOD_API_KEYS.")


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _producer(
    request: Request, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> str:
    # Every key is compared, so that the time taken does not tell which one fitted.
    names = [name for name, key in request.app.state.settings.producers if given and is_key(given, key)]
    if not names:
        raise AccessDenied("send a producer's key as Authorization: Bearer KEY")
    return str(names[0])


def is_key(given: HTTPAuthorizationCredentials, key: SecretStr) -> bool:
    # Hashed, so that not even the key's length shows in the time taken.
    offered, known = (hashlib.sha256(text.encode()) for text in (given.credentials, key.get_secret_value()))
    return hmac.compare_digest(offered.digest(), known.digest())


TheService = Annotated[Service, Depends(_service)]
Producer = Annotated[str, Depends(_producer)]


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""


def body_of(model: type[Frozen]) -> dict[str, object]:
    """Bodies are read by hand, since FastAPI would read sums as floats, and before it checks the key."""
    schema = {"$ref": f"#/components/schemas/{model.__name__}"}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


async def read_body(request: Request, limit: int) -> bytes:
    """Refuses a body as soon as it is known to be too large."""
    too_large = HTTPException(413, f"the body is larger than {limit} bytes", {"Connection": "close"})
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise too_large
    except ClientDisconnect:
        raise HTTPException(400, "the body was cut off") from None
    return bytes(body)


def parse_json(body: bytes) -> object:
    """Its shape is checked first, since small values take thirty times their size once they are read."""
    # As text, since joining millions of pieces of bytes takes ten times the memory.
    bare = _STRING.sub("", body.decode("latin-1")).encode("latin-1")
    brackets = bare.translate(None, _NOT_BRACKETS)
    if max(bare.count(b","), len(brackets) // 2) > MAX_VALUES:
        raise InvalidInput(f"body: has more than {MAX_VALUES:,} values")
    if any(depth > MAX_DEPTH for depth in accumulate(1 if bracket in b"[{" else -1 for bracket in brackets)):
        raise InvalidInput(f"body: is nested more than {MAX_DEPTH} deep")
    try:
        rows = read_json(body, most=2)
    except InvalidInput as error:
        raise InvalidInput(f"body: {error}") from None
    if len(rows) != 1 or not brackets.startswith(b"{"):
        raise InvalidInput("body: must be one JSON object")
    return rows[0].value


def validated(model: type[M], given: object) -> M:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise InvalidInput(*problems_in(error)) from None
