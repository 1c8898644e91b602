"""The text that an HTML mail shows, with `>` before each line of a quote, as plain mail has it.

lxml reports tags and text as it meets them and builds no tree, which would drop what is nested deeply.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from lxml import etree

from makegood.gateways.channels.mail.mime import Unreadable

# The parser compares each stray end tag with every open element.
MAX_DEPTH = 1000

_CHUNK = 16_384
_UNSEEN = {"script", "style", "title", "template", "xml", "svg"}
_BLOCKS = {"div", "p", "blockquote", "pre", "li", "ul", "ol", "dt", "dd", "table", "tr", "hr", "section"}
_BLOCKS |= {"article", "header", "footer", "address", "center", "h1", "h2", "h3", "h4", "h5", "h6"}
_NOTHING = re.compile(r"0*\.?0+(?:[a-z]{2,3}|%)?")
_CLASS_RULE = re.compile(r"\.([\w-]+)")


@dataclass
class Page:
    text: str = ""
    shown: set[str] = field(default_factory=set)  # The sources of images that the sender put in.
    ignored: set[str] = field(default_factory=set)  # Those of hidden and quoted ones.


class _Context(NamedTuple):
    removed: bool = False
    invisible: bool = False  # Unlike `removed`, a child can undo this and the next.
    tiny: bool = False
    quoted: bool = False
    preformatted: bool = False
    tag: str = ""

    @property
    def hidden(self) -> bool:
        return self.removed or self.invisible or self.tiny


def render(html: str) -> Page:
    reader = _Reader()
    parser = etree.HTMLParser(target=reader, encoding="utf-8", no_network=True, huge_tree=True)
    data = html.encode() or b" "
    for start in range(0, len(data), _CHUNK):  # In pieces, so that a refusal stops the parser.
        parser.feed(data[start : start + _CHUNK])
    parser.close()
    return reader.page


class _Reader:
    def __init__(self) -> None:
        self.page = Page()
        self._open = [_Context()]
        self._lines: list[str] = []
        self._line: list[str] = []
        self._css: list[str] = []
        self._hidden_classes: set[str] = set()

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._open) > MAX_DEPTH:
            raise Unreadable(f"The mail's HTML is nested more than {MAX_DEPTH:,} deep.")
        outer, style = self._open[-1], _declarations(attributes.get("style", ""))
        classes = attributes.get("class", "").lower().split()
        by_class = "display" not in style and not self._hidden_classes.isdisjoint(classes)
        # Gmail indents the sender's own words with a blockquote that has no border.
        indent = style.get("border") == "none" and "border-left" not in style
        size, visibility = style.get("font-size"), style.get("visibility")
        inner = _Context(
            removed=outer.removed or tag in _UNSEEN or "hidden" in attributes or by_class or _removes(style),
            invisible=visibility == "hidden" if visibility else outer.invisible,
            tiny=bool(_NOTHING.fullmatch(size[:20])) or size == "1px" if size else outer.tiny,
            quoted=outer.quoted or (tag == "blockquote" and not indent),
            preformatted=outer.preformatted or tag == "pre" or style.get("white-space", "").startswith("pre"),
            tag=tag,
        )
        if tag == "img":
            unwanted = inner.removed or inner.invisible or inner.quoted
            (self.page.ignored if unwanted else self.page.shown).add(attributes.get("src", ""))
        if not inner.removed and (tag == "br" or tag in _BLOCKS):
            self._end_line(even_if_empty=tag == "br")
        self._open.append(inner)
        if tag in ("td", "th"):
            self.data(" ")

    def end(self, tag: str) -> None:
        if tag in _BLOCKS and not self._open[-1].removed:
            self._end_line()
        if tag == "style":
            self._hidden_classes |= _hidden_classes("".join(self._css))
            self._css.clear()
        if len(self._open) > 1:
            self._open.pop()

    def data(self, text: str) -> None:
        context = self._open[-1]
        if context.tag == "style":
            self._css.append(text)
        elif not context.hidden:
            first, *rest = text.split("\n") if context.preformatted else [text]
            self._line.append(first)
            for line in rest:
                self._end_line(even_if_empty=True)
                self._line.append(line)

    def close(self) -> None:
        self._end_line()
        self.page.text = "\n".join(self._lines)

    def _end_line(self, even_if_empty: bool = False) -> None:
        written = "".join(self._line)
        line = " ".join(written.split())
        if line or even_if_empty or "\xa0" in written:  # Outlook's empty line.
            self._lines.append(f"> {line}" if self._open[-1].quoted else line)
        self._line.clear()


def _declarations(style: str) -> dict[str, str]:
    pairs = (it.partition(":") for it in style.lower().replace("!important", "").split(";"))
    return {name.strip(): value.strip() for name, _, value in pairs}


def _removes(style: Mapping[str, str]) -> bool:
    def none(*names: str) -> bool:
        return any(_NOTHING.fullmatch(style.get(name, "")[:20]) for name in names)

    clipped = style.get("overflow") == "hidden" and none("height", "max-height", "width", "max-width")
    return style.get("display") == "none" or none("opacity") or clipped


def _hidden_classes(css: str) -> set[str]:
    """Those that a rule such as `.preheader {display: none}` hides on every screen, so outside `@media`."""
    found: set[str] = set()
    depth, selectors, before = 0, "", ""
    for piece in re.split(r"([{}])", css.lower().replace("<!--", "")):
        if piece == "{":
            depth, selectors = depth + 1, before
        elif piece == "}":
            if depth == 1 and _removes(_declarations(before)):
                found |= {
                    it[1] for name in selectors.split(",") if (it := _CLASS_RULE.fullmatch(name.strip()))
                }
            depth, selectors = max(depth - 1, 0), ""
        before = piece
    return found
