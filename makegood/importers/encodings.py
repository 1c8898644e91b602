"""Tells how a text file is encoded."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from makegood.domain.errors import InvalidInput
from makegood.importers.cells import MOST_ROW_BYTES, ROW_LIMIT
from makegood.importers.code_pages import CODE_PAGES
from makegood.settings.text import unicode_encoding

_CHUNK = 1 << 16
_SAMPLE_LINES, _SAMPLE_BYTES = 500, 1 << 20
_LIKELY, _LEAD = 0.85, 0.2
_ALIASES = {"windows-874": "cp874", "windows874": "cp874", "windows-936": "gbk"}
_CONTROL = re.compile(r"\0+|[\x01-\x08\x0e-\x19]")
_ADVICE = "save it as UTF-8, or name its encoding with --encoding"


@dataclass(frozen=True)
class Encoding:
    """`doubt` is set when the codec is only the best of several guesses."""

    codec: str
    note: str | None = None
    doubt: str | None = None


def find_encoding(path: Path, stated: str | None, *, guess: bool) -> Encoding:
    """An encoding in which the whole file decodes. Code pages are tried only with `guess`."""
    with path.open("rb") as file:
        head = file.read(_CHUNK)
    codec = unicode_encoding(head)
    if stated:
        named = _codec(stated)
        if codec == "utf-8" or (named.startswith(("utf-16-", "utf-32-")) and codec.startswith(named[:7])):
            codec = named
        elif not named.startswith(codec[:6].rstrip("-")):
            raise InvalidInput(f"the file is marked as {_name(codec)}, not {stated}; leave out --encoding")
    if 20 * len(_CONTROL.findall(head.decode(codec, "ignore"))) > len(head):
        raise InvalidInput("this is not text; save it as CSV, xlsx or JSON")
    line = _first_bad_line(path, codec)
    if line is None:
        return Encoding(codec, None if codec.startswith("utf-8") else f"Read as {_name(codec)}.")
    if stated or codec != "utf-8" or not guess:
        raise InvalidInput(f"line {line} is not {_name(codec)}; {_ADVICE}")
    return _code_page(path, line)


def _codec(name: str) -> str:
    try:
        codec = codecs.lookup(_ALIASES.get(name.lower(), name)).name
        b"\n\0\0\0".decode(codec, "ignore")
    except (LookupError, ValueError):
        raise InvalidInput(
            f"--encoding: {name!r} is not known; try utf-8, utf-16, {', '.join(CODE_PAGES)}"
        ) from None
    return codec


def _name(codec: str) -> str:
    if codec.startswith("utf-"):
        return "UTF-" + codec.split("-")[1]
    return CODE_PAGES[codec].name if codec in CODE_PAGES else codec


def _first_bad_line(path: Path, codec: str) -> int | None:
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(codec)(), translate=True)
    line = 1
    with path.open("rb") as file:
        try:
            while chunk := file.read(_CHUNK):
                line += decoder.decode(chunk).count("\n")
            decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(codec, "ignore")
            return line + (before.count("\n") or before.count("\r"))
        except UnicodeError:
            return line
    return None


def _beyond_ascii(path: Path) -> Iterator[bytes]:
    size = 0
    with path.open(encoding="latin-1") as file:
        while line := file.readline(MOST_ROW_BYTES + 1):
            if len(line) > MOST_ROW_BYTES:
                raise InvalidInput(f"a row has {ROW_LIMIT}; put each job in a row of its own")
            if not line.isascii():
                yield line.encode("latin-1")
                if (size := size + len(line)) > _SAMPLE_BYTES:
                    return


def _is_utf8(line: bytes) -> bool:
    return "\ufffd" not in line.decode(errors="replace")


def _code_page(path: Path, bad_line: int) -> Encoding:
    lines = list(islice(_beyond_ascii(path), _SAMPLE_LINES))
    # A short line in a code page can be valid UTF-8 by chance, but not one line in four.
    if 4 * sum(map(_is_utf8, lines)) >= len(lines):
        raise InvalidInput(f"line {bad_line} is not UTF-8, though other lines are; type that line again")
    sample = b"".join(lines)
    readings = {
        sample.decode(codec): codec for codec in reversed(CODE_PAGES) if _first_bad_line(path, codec) is None
    }
    if not readings:
        raise InvalidInput(f"line {bad_line} is not UTF-8, and no known code page fits; {_ADVICE}")
    scores = {codec: CODE_PAGES[codec].fit(text) for text, codec in reversed(readings.items())}
    best, *others = sorted(scores, key=lambda codec: -scores[codec])
    leads = scores[best] >= _LIKELY and all(scores[best] - scores[other] >= _LEAD for other in others)
    # A Chinese name of two or three characters can spell a Thai or Russian word by chance.
    chance = best in ("cp874", "cp1251") and "gbk" in others and sum(byte > 127 for byte in sample) < 8
    if leads and not chance:
        return Encoding(best, f"Read as {_name(best)}; if that is wrong, use --encoding.")
    choices = ", ".join(f"{codec} for {CODE_PAGES[codec].script}" for codec in (best, *others))
    return Encoding(
        best,
        f"The encoding is unclear, but no job depends on it. Read as {_name(best)}; see --encoding.",
        f"the file is not UTF-8 and its encoding is unclear; {_ADVICE} ({choices}, or another)",
    )
