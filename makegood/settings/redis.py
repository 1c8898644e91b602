"""Where Redis is. Parsed here once, since redis-py, kombu and Flower each read a URL differently."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote

_SCHEMES = ("redis", "rediss", "redis+sentinel", "rediss+sentinel")
_HOST = re.compile(r"(?:\[(?P<ipv6>[0-9A-Fa-f:.]+)\]|(?P<name>[\w.-]{1,253}))(?::(?P<port>[0-9]{1,5}))?")
_DATABASE = r"(?:/(?P<database>[0-9]{1,9}))?/?"
_REDIS_PORT, _SENTINEL_PORT = 6379, 26379

Host = tuple[str, int]


def spelled(host: Host) -> str:
    name, port = host
    return f"[{name}]:{port}" if ":" in name else f"{name}:{port}"


@dataclass(frozen=True)
class RedisAddress:
    """With a `master`, the `hosts` are the sentinels that know where it is."""

    hosts: tuple[Host, ...]
    master: str | None = None
    database: int = 0
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    sentinel_password: str | None = field(default=None, repr=False)
    tls: bool = False
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None

    @classmethod
    def parse(cls, url: str) -> Self:
        """Raises a `ValueError` that quotes no part of the URL."""
        scheme, _, rest = url.partition("://")
        if scheme not in _SCHEMES or not rest or not url.isprintable():
            raise ValueError(f"must be a URL that starts with {' or '.join(f'{s}://' for s in _SCHEMES)}")
        # The last @ ends the login, so a password may hold / ? # or @ as they are.
        login, _, place = rest.rpartition("@")
        if "?" in place:
            raise ValueError("takes no ?options; TLS files go in MAKEGOOD_REDIS_CA_FILE and _CERT_FILE")
        hosts, slash, path = place.partition("/")
        sentinel = scheme.endswith("+sentinel")
        if "," in hosts and not sentinel:
            raise ValueError("names several hosts, which only redis+sentinel:// can; Cluster is unsupported")
        named = re.fullmatch((r"/(?P<master>[\w.-]+)" if sentinel else "") + _DATABASE, slash + path)
        if not named or (sentinel and named["master"].isdecimal() and not named["database"]):
            ending = "the master's name, such as /mymaster/0" if sentinel else "a database number, such as /0"
            raise ValueError(f"must end in {ending}")
        username, _, password = login.partition(":")
        if username and not password:
            # Most likely a password without its colon, which would be shown as a user's name.
            raise ValueError("must give its login as :password@ or user:password@")
        return cls(
            hosts=tuple(_host(one, _SENTINEL_PORT if sentinel else _REDIS_PORT) for one in hosts.split(",")),
            master=named["master"] if sentinel else None,
            database=int(named["database"] or 0),
            username=_decoded(username),
            password=_decoded(password),
            tls=scheme.startswith("rediss"),
        )

    def __str__(self) -> str:
        hosts = ",".join(map(spelled, self.hosts))
        return f"{hosts}/{self.master}" if self.master else hosts

    def tls_options(self) -> dict[str, Any]:
        """In redis-py's words, which kombu and Flower pass on. Empty without TLS."""
        if not self.tls:
            return {}
        paths = {"ssl_ca_certs": self.ca_file, "ssl_certfile": self.cert_file, "ssl_keyfile": self.key_file}
        verified = {"ssl_cert_reqs": "required", "ssl_check_hostname": True}
        return verified | {name: str(path) for name, path in paths.items() if path}

    def sentinel_options(self) -> dict[str, Any]:
        """For a client of one sentinel. The timeouts are short, since there is another to ask."""
        timeouts = {"socket_timeout": 2, "socket_connect_timeout": 2}
        return {"password": self.sentinel_password, "ssl": self.tls, **timeouts, **self.tls_options()}


def _host(text: str, default_port: int) -> Host:
    found = _HOST.fullmatch(text)
    if not found or not 0 < (port := int(found["port"] or default_port)) < 65536:
        raise ValueError("must name a host, or host:port with a port from 1 to 65535")
    name = found["ipv6"] or found["name"]
    try:
        name.encode("idna")
    except UnicodeError:
        raise ValueError("names a host with an empty or overlong part") from None
    return name, port


def _decoded(text: str) -> str | None:
    try:
        return unquote(text, errors="strict") or None
    except UnicodeDecodeError:
        raise ValueError("must write a % in the password as %25") from None
