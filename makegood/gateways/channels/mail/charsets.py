"""Bytes to text, for mail whose charset label is missing, wrong or narrower than what was written."""

from __future__ import annotations

import codecs
import re
from contextlib import suppress

import chardet
import webencodings

# The older charsets of the languages that makegood speaks.
_GUESSES = ["cp1252", "cp1251", "koi8_r", "cp1256", "cp874", "cp1258", "gb18030", "big5hkscs", "cp932"]
_GUESSES += ["euc_jis_2004", "cp949"]
_WIDER = {"gbk": "gb18030", "euc_jp": "euc_jis_2004", "iso2022_jp": "cp932"}
_TWO_BYTE = {"gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949"}
_JIS_RUN = re.compile(rb"\x1b\$[@B]((?:[!-~]{2})*)|\x1b\(I([!-_]*)|\x1b\([BJ]")

# Those that reorder text or hide it are among them.
_CONTROLS = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069"
    "\ud800-\udfff\ufeff\ufffc\U000e0000-\U000e007f]"
)
_BREAKS = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")


def decode(data: bytes, label: str | None) -> str:
    """By the label where it fits the bytes, and by the bytes where it does not."""
    codec = _codec(label)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    if codec and codec.startswith("utf-16") and b"\0" in data:
        return data.decode(codec, "replace")
    if data.isascii():
        return _JIS_RUN.sub(_jis, data).decode()
    text = data.decode("utf-8", "replace")
    broken = text.count("\ufffd") - data.count("\ufffd".encode())
    # A few Chinese characters can happen to be valid UTF-8, though only of two-byte letters.
    if not broken and not (codec in _TWO_BYTE and max(text) < "\u0800"):
        return text
    if codec and not codec.startswith("utf") and not _not_western(data, codec):
        with suppress(UnicodeError):
            return data.decode(codec)
    if broken * 3 <= len(text) - len(text.encode("ascii", "ignore")):
        return text
    guess = chardet.detect(data, include_encodings=_GUESSES, max_bytes=50_000, compat_names=False)
    return data.decode(guess["encoding"] or "cp1252", "replace")


def _codec(label: str | None) -> str | None:
    """As browsers read labels. Python's own lookup would also run codecs that are no charsets."""
    name = (label or "").strip().lower().removesuffix("-ms")
    if not name.isascii() or name in ("ascii", "us-ascii"):
        return None
    found = webencodings.lookup({"cp932": "sjis", "cp936": "gbk", "cp874": "tis-620"}.get(name, name))
    if found is None or found.name in ("replacement", "x-user-defined"):
        return None
    return str(_WIDER.get(found.codec_info.name, found.codec_info.name))


def _not_western(data: bytes, codec: str) -> bool:
    """Latin-1 is many a program's default label, and no word of its languages has five accents in a row."""
    return codec == "cp1252" and re.search(rb"(?!(.)\1\1)[\xa1-\xff]{5}", data) is not None


def _jis(run: re.Match[bytes]) -> bytes:
    """ISO-2022-JP as Windows writes it, with the ① and half-width kana that Python's codec of it lacks."""
    high = bytes(byte | 0x80 for byte in run[1] or run[2] or b"")
    return high.decode("euc_jis_2004" if run[1] else "cp932", "replace").encode()


def printable(text: str) -> str:
    """The text with plain line ends, and without control characters or halves of surrogate pairs."""
    return _CONTROLS.sub("", _BREAKS.sub("\n", text))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())
