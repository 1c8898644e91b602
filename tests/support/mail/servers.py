"""A real Dovecot 2.3 and a real Mailpit, on loopback."""

import email
import email.policy
import grp
import imaplib
import os
import pwd
import shutil
import socket
import tempfile
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote
from uuid import uuid4

import httpx2
import pytest
import trustme

from makegood.sandbox.process import LOOPBACK, Process, free_port, wait_until

PASSWORD = "pass/word#of@tests"
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "makegood"
_DOVECOT = """
base_dir = {home}/run
state_dir = {home}/state
log_path = /dev/stderr
protocols = imap
listen = 127.0.0.1
ssl_cert = <{home}/server.pem
ssl_key = <{home}/server.pem
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
mail_location = maildir:{home}/mail/%u
mail_fsync = never
mail_max_userip_connections = 100
first_valid_uid = 1
default_login_user = {login}
default_internal_user = {internal}
default_internal_group = {group}
passdb {{
  driver = static
  args = "password={password}"
}}
userdb {{
  driver = static
  args = uid={uid} gid={gid} home={home}/mail/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""


def _program(name):
    """From PATH, or from where `.ci/run` installs it."""
    path = os.pathsep.join((os.environ["PATH"], "/usr/sbin", str(_CACHE / "ci-mail/bin")))
    return shutil.which(name, path=path) or pytest.fail(f"{name} is not on PATH; .ci/run installs it")


def _certify(folder):
    """Writes server.pem, and returns the file of its authority."""
    authority = trustme.CA()
    authority.issue_cert(LOOPBACK).private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    return folder / "ca.pem"


def _wait_for_port(server, port):
    def listens():
        assert server.running, server.output()
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, port)) == 0

    wait_until(listens, what=f"port {port}")


class Dovecot(ExitStack):
    """Every user has the one password, which also serves as an OAuth token."""

    def __init__(self, logs):
        super().__init__()
        # Not under pytest's folder, which only its owner can enter.
        self.home = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="makegood-dovecot-")))
        self.home.chmod(0o755)
        self.port, self.tls_port, self._log = free_port(), free_port(), logs / "dovecot.log"
        self.ca_file = _certify(self.home)
        root = os.geteuid() == 0
        owner = pwd.getpwnam("nobody") if root else pwd.getpwuid(os.geteuid())
        (self.home / "mail").mkdir()
        os.chown(self.home / "mail", owner.pw_uid, owner.pw_gid)
        config = _DOVECOT.format(
            home=self.home,
            port=self.port,
            tls_port=self.tls_port,
            password=PASSWORD,
            uid=owner.pw_uid,
            gid=owner.pw_gid,
            login="dovenull" if root else owner.pw_name,
            internal="dovecot" if root else owner.pw_name,
            group="dovecot" if root else grp.getgrgid(owner.pw_gid).gr_name,
        )
        (self.home / "dovecot.conf").write_text(config)
        self.start()
        self.callback(self.stop)

    def start(self):
        self._server = Process([_program("dovecot"), "-F", "-c", self.home / "dovecot.conf"], log=self._log)
        _wait_for_port(self._server, self.port)

    def stop(self):
        self._server.stop()

    def account(self, folder="INBOX"):
        return Account(self, f"help-{uuid4().hex[:8]}@shop.example", folder)


class Account:
    """A new, empty mailbox, as the shop's staff and its mail server reach it."""

    def __init__(self, server, user, folder):
        self.server, self.user, self.folder = server, user, folder
        with self.client(select=False) as imap:
            imap.create(f'"{folder}"')

    def url(self, scheme="imap", password=PASSWORD):
        port = self.server.tls_port if scheme == "imaps" else self.server.port
        login = f"{self.user}:{quote(password, safe='')}" if password else self.user
        return f"{scheme}://{login}@{LOOPBACK}:{port}/{quote(self.folder)}"

    @contextmanager
    def client(self, select=True):
        with imaplib.IMAP4(LOOPBACK, self.server.port, timeout=30) as imap:
            imap.login(self.user, PASSWORD)
            if select:
                assert imap.select(f'"{self.folder}"')[0] == "OK"
            yield imap

    def deliver(self, *mails, at=None):
        with self.client(select=False) as imap:
            for mail in mails:
                assert imap.append(f'"{self.folder}"', None, at or datetime.now(UTC), bytes(mail))[0] == "OK"

    def flags(self):
        with self.client() as imap:
            lines = imap.fetch("1:*", "FLAGS")[1]
        return [set(map(bytes.decode, imaplib.ParseFlags(line))) - {r"\Recent"} for line in lines]

    def file_away(self, folder):
        with self.client() as imap:
            imap.create(f'"{folder}"')
            assert imap.uid("MOVE", "1:*", f'"{folder}"')[0] == "OK"

    def renumber(self, *, keep_times=True):
        """As after a move to another server: a new UIDVALIDITY, new numbers and no keywords."""
        with self.client() as imap:
            before = imap.response("UIDVALIDITY")[1]
            mails = [
                part for part in imap.fetch("1:*", "(INTERNALDATE BODY.PEEK[])")[1] if isinstance(part, tuple)
            ]
            imap.unselect()
            assert imap.delete(f'"{self.folder}"')[0] == imap.create(f'"{self.folder}"')[0] == "OK"
            for about, raw in mails:
                imap.append(
                    f'"{self.folder}"', None, imaplib.Internaldate2tuple(about) if keep_times else None, raw
                )
            imap.select(f'"{self.folder}"')
            assert imap.response("UIDVALIDITY")[1] != before


class Mailpit(ExitStack):
    """It keeps its mail across a stop and a start."""

    def __init__(self, folder, *options, tls=False):
        super().__init__()
        self.port, self._api_port, self._folder = free_port(), free_port(), folder
        self.url = f"smtp://{LOOPBACK}:{self.port}"
        self._options = [*options]
        if tls:
            self.ca_file = _certify(folder)
            self._options += [f"--smtp-tls-{part}={folder / 'server.pem'}" for part in ("cert", "key")]
        self._api = self.enter_context(
            httpx2.Client(base_url=f"http://{LOOPBACK}:{self._api_port}/api/v1", trust_env=False)
        )
        self.start()
        self.callback(self.stop)

    def start(self):
        places = [f"--smtp={LOOPBACK}:{self.port}", f"--listen={LOOPBACK}:{self._api_port}"]
        offline = ["--disable-version-check", "--smtp-disable-rdns"]
        argv = [_program("mailpit"), f"--database={self._folder / 'mailpit.db'}", *places, *offline]
        self._server = Process([*argv, *self._options], log=self._folder / "mailpit.log")
        for port in (self.port, self._api_port):
            _wait_for_port(self._server, port)

    def stop(self):
        self._server.stop()

    @property
    def mails(self):
        """Oldest first."""
        listed = self._api.get("/messages").json()["messages"][::-1]
        raw = (self._api.get(f"/message/{one['ID']}/raw").content for one in listed)
        return [email.message_from_bytes(one, policy=email.policy.default) for one in raw]
