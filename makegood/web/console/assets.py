"""The style sheet, the script and the icon."""

from functools import cache
from importlib.resources import files

from fastapi import APIRouter, HTTPException, Response

from makegood.domain.base import digest

_TYPES = {"console.css": "text/css", "console.js": "text/javascript", "icon.svg": "image/svg+xml"}

router = APIRouter(include_in_schema=False)


@cache
def _text(name: str) -> str:
    return (files("makegood.web.console") / "static" / name).read_text("utf-8")


@cache
def url(name: str) -> str:
    """It changes with the content, so a browser may keep the file for good."""
    return f"/static/{name}?v={digest(_text(name))[:10]}"


@router.get("/static/{name}")
async def asset(name: str) -> Response:
    if name not in _TYPES:
        raise HTTPException(404, "there is no such file")
    headers = {"Cache-Control": "public, max-age=31536000, immutable", "X-Content-Type-Options": "nosniff"}
    return Response(_text(name), headers=headers, media_type=_TYPES[name])
