"""Mail servers' URLs and the shop's own address, taken apart. No error here quotes them."""

from dataclasses import dataclass, field
from email.headerregistry import Address
from email.utils import getaddresses
from ipaddress import ip_address
from typing import Literal, Self
from urllib.parse import unquote, urlsplit

_PORTS = {"imap": 143, "imaps": 993, "smtp": 587, "smtps": 465}


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class MailServer:
    """With `tls` the connection starts encrypted. Without, it needs STARTTLS, except on loopback."""

    host: str
    port: int
    tls: bool
    user: str | None = field(repr=False)
    password: str | None = field(repr=False)
    folder: str

    @classmethod
    def parse(cls, url: str, protocol: Literal["imap", "smtp"]) -> Self:
        wrong = ValueError(
            f"must be like {protocol}s://user:password@host{'/INBOX' * (protocol == 'imap')}, "
            "with any / ? # [ ] or % in the password percent-encoded"
        )
        try:
            parts = urlsplit(url.strip())
            host, port = parts.hostname, parts.port
            user, password, folder = (
                unquote(part or "", errors="strict")
                for part in (parts.username, parts.password, parts.path[1:])
            )
        except ValueError:
            raise wrong from None
        # A password with a bare slash would pass for a host and a folder.
        stray = parts.query or parts.fragment or "@" in parts.path or (folder and protocol == "smtp")
        if parts.scheme not in (protocol, f"{protocol}s") or not host or port == 0 or stray:
            raise wrong
        if not (url.strip() + user + password + folder).isprintable():
            raise wrong
        if not user and (password or protocol == "imap"):
            raise wrong
        tls = parts.scheme.endswith("s")
        return cls(host, port or _PORTS[parts.scheme], tls, user or None, password or None, folder or "INBOX")

    @property
    def starttls(self) -> bool:
        return not (self.tls or is_loopback(self.host))

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def shop_address(text: str) -> Address:
    """From `help@shop.example`, or `The Shop <help@shop.example>`."""
    found = getaddresses([text])
    name, address = found[0] if len(found) == 1 else ("", "")
    local, _, domain = address.rpartition("@")
    if not (text.isprintable() and local and domain and address.isascii() and " " not in address):
        raise ValueError(
            'must be one address in ASCII, like help@shop.example or "The Shop" <help@shop.example>'
        )
    return Address(name, local, domain)
