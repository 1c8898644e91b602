"""What makes two deliveries the same mail."""

import re
from datetime import UTC, datetime
from hashlib import sha256

from makegood.domain.base import digest

# So much of a mail is fetched if the whole is too large. It is enough for `mail_digest`.
START_BYTES = 256_000
_BODY_BYTES = 64_000
# The sender wrote these. Servers on the way add others, which differ from one delivery to the next.
_SENDERS_OWN = re.compile(rb"^(from|message-id|date|subject):(.*)$", re.IGNORECASE | re.MULTILINE)


def mail_digest(raw: bytes, arrived: datetime) -> str:
    """Some mail lacks a Message-ID and some reuses one. A parser's result could change with a release."""
    head, _, body = raw[:START_BYTES].replace(b"\r\n", b"\n").partition(b"\n\n")
    unfolded = re.sub(rb"\n[ \t]", b" ", head)
    fields = sorted(
        (name.lower(), b" ".join(value.split())) for name, value in _SENDERS_OWN.findall(unfolded)
    )
    content = b"\n".join((*map(b":".join, fields), b"", body[:_BODY_BYTES].rstrip()))
    # With neither of these, the same words on another day are another mail.
    dated = any(name in (b"date", b"message-id") for name, _ in fields)
    return digest(sha256(content).hexdigest(), None if dated else arrived.astimezone(UTC).date().isoformat())
