"""Whether the shop's own mail server vouches for the domain in From (RFC 8601).

A sender can write any header, but only below those that our server adds. A sender also chooses the envelope
address, which our server repeats inside its own header. Both are guarded against here.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

# Given as the server's name for Microsoft 365, whose header names no server.
MICROSOFT_365 = "microsoft365"

_MAX_LENGTH = 8000
_TOKEN = re.compile(r'[()";]|\s+|[^()";\s]+')
_PAIR = re.compile(r"([a-z0-9._-]+)(?:/\d+)?=(.*)", re.DOTALL)
_BY_SMTP = re.compile(r"with\s+(?:\w+\s+)?\w*smtp", re.IGNORECASE)
_BY_LMTP = re.compile(r"with\s+lmtp", re.IGNORECASE)
_REFUSALS = {"fail", "quarantine", "reject"}

Fields = Sequence[tuple[str, str]]


class _Ambiguous(ValueError):
    """The header can be read in more than one way, so none of it is believed."""


@dataclass(frozen=True)
class _Result:
    method: str
    verdict: str
    properties: dict[str, str]

    def domain(self, *names: str) -> str:
        """The domain in the first of these properties that the result has."""
        value = next((self.properties[name] for name in names if name in self.properties), "")
        return value.strip('"<>').rpartition("@")[2].rstrip(".")


def vouched(fields: Fields, domain: str, authserv: str) -> bool:
    """`fields` are the mail's headers from the top, as lower-cased names and undecoded values."""
    envelope = next((value for name, value in fields if name == "return-path"), "")
    if not authserv.strip() or re.search(r"[;()\\\s]", envelope.strip()):
        return False  # A server that repeats such an address unquoted lets it spell a result.
    try:
        results = [it for value in _ours(fields) for it in _results(value, authserv.strip().lower())]
    except _Ambiguous:
        return False
    return not any(_objects(it, domain) for it in results) and any(_vouches(it, domain) for it in results)


def _objects(result: _Result, domain: str) -> bool:
    if result.method == "dmarc" and result.domain("header.from") not in ("", domain):
        return True  # The server judged another From than the one that we read.
    return result.method in ("dmarc", "compauth") and result.verdict in _REFUSALS


def _vouches(result: _Result, domain: str) -> bool:
    match result.method, result.verdict:
        case "dmarc", "pass":
            return result.domain("header.from") == domain
        case "dkim", "pass":
            return _aligned(result.domain("header.d", "header.i"), domain)
        case "spf", "pass":
            return _aligned(result.domain("smtp.mailfrom", "smtp.mail"), domain)
    return False


def _aligned(proven: str, domain: str) -> bool:
    """A domain speaks for those below it. One below may be a stranger's, so only DMARC can accept it."""
    return "." in proven and (domain == proven or domain.endswith(f".{proven}"))


def _ours(fields: Fields) -> list[str]:
    """The topmost header, and any other that was added after the mail's last hop by SMTP.

    Being next to the topmost is not enough: Gmail's header stands directly above the sender's first.
    """
    found: list[str] = []
    after_last_hop = 0
    for name, value in fields:
        if name == "authentication-results":
            found.append(value)
        elif name == "received" and not after_last_hop:
            into_mailbox = _BY_LMTP.search(value[:_MAX_LENGTH]) and not _BY_SMTP.search(value)
            after_last_hop = 0 if into_mailbox else max(len(found), 1)
    return found[: after_last_hop or 1]


def _results(value: str, authserv: str) -> Iterator[_Result]:
    clauses = _clauses(value.lower())
    server = clauses[0][0].strip('"') if clauses[0] else ""
    if authserv == MICROSOFT_365:
        named = server.startswith("spf=") or server == "mx.microsoft.com"
    else:
        named = server == authserv and "=" not in server
    for words in clauses if named else []:
        if words and _PAIR.fullmatch(words[0]):
            (method, verdict), *properties = [(it[1], it[2]) for it in map(_PAIR.fullmatch, words) if it]
            if len(dict(properties)) < len(properties):
                raise _Ambiguous
            yield _Result(method, verdict, dict(properties))


def _clauses(value: str) -> list[list[str]]:
    """The header's words, split at its semicolons, without its comments."""
    if len(value) > _MAX_LENGTH or "\\" in value:
        raise _Ambiguous
    clauses: list[list[str]] = [[]]
    depth, quoted, word = 0, False, ""
    for token in _TOKEN.findall(value + " "):
        quoted ^= token == '"'
        if depth:
            if quoted and token in "()":
                raise _Ambiguous  # A repeated address such as "a)b"@c would end the comment early.
            depth += (token == "(") - (token == ")")
        elif quoted or not (token in "();" or token.isspace()):
            word += token
        elif token == ")":
            raise _Ambiguous
        else:
            clauses[-1] += [word] if word else []
            clauses += [[]] if token == ";" else []
            word, depth = "", int(token == "(")
    if depth or quoted:
        raise _Ambiguous
    return clauses
