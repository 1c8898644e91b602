"""Sorts a mail's parts into its text, its photos and its other attachments."""

from __future__ import annotations

import base64
import io
import re
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote

import imagesize

from makegood.gateways.channels.mail import charsets, headers, markup
from makegood.gateways.channels.mail.mime import Part

MAX_TEXT_BYTES = 1_000_000
_MAX_IMAGES_IN_HTML = 50

_IMAGES = {
    rb"\xff\xd8\xff": "image/jpeg",
    rb"\x89PNG\r\n\x1a\n": "image/png",
    rb"GIF8[79]a": "image/gif",
    rb"RIFF....WEBP": "image/webp",
    rb"....ftyp(?:hei[cxms]|hev[cx]|m[is]f1)": "image/heic",
}
_IMAGE_IN_HTML = re.compile(rb"""(?<=["'])data:image/[\w.+-]{1,20};base64,([\w+/=\s]*)""")
_SIGNATURES = {"application/pkcs7-signature", "application/x-pkcs7-signature", "application/pgp-signature"}
_ENCRYPTED = {"multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime"}


@dataclass(frozen=True)
class File:
    name: str
    data: bytes
    source: str = ""  # What the HTML calls it, if it can stand in the text.

    @property
    def image_type(self) -> str:
        """By its content. Empty for anything else, such as SVG, which can hold a script."""
        return next((it for start, it in _IMAGES.items() if re.match(start, self.data, re.DOTALL)), "")


@dataclass
class Contents:
    texts: list[str] = field(default_factory=list)
    forwarded: list[str] = field(default_factory=list)  # The text of mails that are attached whole.
    photos: list[File] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    charset: str | None = None


def read(mail: Part) -> Contents:
    reader = _Reader()
    contents = reader.contents
    contents.texts = reader.texts(mail)
    for file in reader.files:
        if not file.image_type:
            contents.others.append(file.name)
        elif not (file.source in reader.ignored - reader.shown or _decoration(file)):
            contents.photos.append(file)
    if any(part.damaged() for part in mail.every()):
        contents.faults.append("The mail is damaged or cut short, so some of it may be missing.")
    return contents


class _Reader:
    def __init__(self) -> None:
        self.contents = Contents()
        self.files: list[File] = []
        self.shown: set[str] = set()
        self.ignored: set[str] = set()
        self._room = MAX_TEXT_BYTES
        self._images_in_html = 0

    def texts(self, part: Part) -> list[str]:
        media_type, children = part.get_content_type(), part.children()
        if media_type in _ENCRYPTED:
            self.contents.faults.append("The mail is encrypted, or signed in a form that cannot be read.")
        elif media_type in ("message/rfc822", "message/global") and children:
            subject = headers.words(children[0].get("subject", ""))
            self.contents.forwarded.append("\n".join([subject, *self.texts(children[0])]))
        elif media_type == "multipart/alternative" and children:
            # The HTML is what its writer saw, and it marks quotes that some clients' plain text does not.
            ranked = sorted(children, key=lambda it: it.get_content_type() == "text/plain")
            versions = [self.texts(child) for child in ranked]
            return next((texts for texts in versions if "".join(texts).strip()), [])
        elif children:
            return [text for child in children for text in self.texts(child)]
        elif _is_text(part):
            return [self._text(part)]
        elif media_type not in _SIGNATURES:
            source = f"cid:{part.content_id()}" if part.content_id() else ""
            self.files.append(File(part.name() or "unnamed", part.data(), source))
        return []

    def _text(self, part: Part) -> str:
        data, is_html = part.data(), part.get_content_type() == "text/html"
        if is_html:
            data = _IMAGE_IN_HTML.sub(self._take_image, data)
        if len(data) > self._room:
            self.contents.faults.append("The mail's text is too long to be read to its end.")
        data = data[: self._room]
        self._room -= len(data)
        label = part.parameter("charset") or (_declared_charset(data) if is_html else None)
        self.contents.charset = self.contents.charset or label
        text = charsets.printable(charsets.decode(data, label))
        if is_html:
            page = markup.render(text)
            self.shown |= set(map(unquote, page.shown))
            self.ignored |= set(map(unquote, page.ignored))
            return charsets.printable(page.text)  # A character reference can be a control too.
        if part.parameter("format").lower() == "flowed":
            return _unflowed(text, delete_space=part.parameter("delsp").lower() == "yes")
        return text

    def _take_image(self, found: re.Match[bytes]) -> bytes:
        self._images_in_html += 1
        source = f"data:{self._images_in_html}"
        if self._images_in_html <= _MAX_IMAGES_IN_HTML:
            with suppress(ValueError):
                self.files.append(File("unnamed", base64.b64decode(found[1] + b"=="), source))
        return source.encode()


def _is_text(part: Part) -> bool:
    if part.get_content_maintype() == "multipart":
        return True  # Its boundary was never found, and it is reported as damaged.
    attached = part.get_content_disposition() == "attachment" or (part.depth > 0 and part.name())
    return part.get_content_type() in ("text/plain", "text/html") and not attached


def _declared_charset(html: bytes) -> str | None:
    found = re.search(rb"""charset=["']?([\w-]{1,40})""", html[:2000], re.IGNORECASE)
    return found[1].decode() if found else None


def _decoration(file: File) -> bool:
    """A tracking pixel, an icon, or a logo or banner in the text. An image of unknown size is a photo."""
    size: tuple[int, int] = imagesize.get(io.BytesIO(file.data[:500_000]), exif_rotation=False)
    short, long = sorted(size)
    if short <= 0:
        return False
    if not file.source:
        return long < 100
    return short < 200 or long <= 300 or (short < 300 and long >= 3 * short)


def _unflowed(text: str, *, delete_space: bool) -> str:
    """Joins the lines that a client wrapped (RFC 3676)."""
    pieces: list[str] = []
    open_at: int | None = None  # The depth of quoting of a line that goes on.
    for line in text.split("\n"):
        depth = len(line) - len(line.lstrip(">"))
        words = line[depth:].removeprefix(" ")
        if depth != open_at or words in ("-- ", ""):
            pieces.append("\n> " if depth else "\n")
        open_at = depth if words.endswith(" ") and words != "-- " else None
        pieces.append(words[:-1] if delete_space and open_at is not None else words)
    return "".join(pieces)[1:]
