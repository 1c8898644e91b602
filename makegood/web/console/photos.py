"""A customer's photo, from the mailbox. A browser may take a stranger's file only for an image."""

import threading

from fastapi import HTTPException, Request, Response

from makegood.gateways.channels.mail.imap import Mailbox
from makegood.gateways.errors import ServiceError
from makegood.operations.mail import photos
from makegood.web.console.access import Reviewer
from makegood.web.console.pages import console_router
from makegood.web.requests import TheService

router = console_router()

# None of these can hold a script. A photo of any other type is offered as a download.
_SHOWN = {"image/jpeg": "jpg", "image/png": "png", "image/gif": "gif", "image/webp": "webp"}
# Each fetch holds a whole mail in memory, and servers allow a mailbox only so many connections.
_FETCHES = threading.BoundedSemaphore(3)


@router.get("/jobs/{id}/photos/{number:int}")
def photo(request: Request, id: str, number: int, _: Reviewer, service: TheService) -> Response:
    mailbox: Mailbox | None = request.app.state.mailbox
    if mailbox is None:
        raise HTTPException(404, "photos stay in the mailbox, and this server has no MAKEGOOD_IMAP_URL")
    if not _FETCHES.acquire(timeout=request.app.state.settings.mail_timeout_seconds):
        raise HTTPException(503, "the mailbox is busy with other photos; try again")
    try:
        content, media_type = photos.fetch(service, mailbox, id, number)
    except ServiceError as error:
        raise HTTPException(502, f"the photo cannot be fetched now: the {error}") from None
    finally:
        _FETCHES.release()
    shown = media_type in _SHOWN
    name = f"photo-{number + 1}.{_SHOWN.get(media_type, media_type.rpartition('/')[2])}"
    headers = {
        "Content-Disposition": f'{"inline" if shown else "attachment"}; filename="{name}"',
        "Cross-Origin-Resource-Policy": "same-origin",
    }
    return Response(content, headers=headers, media_type=media_type if shown else "application/octet-stream")
