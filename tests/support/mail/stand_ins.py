"""An SMTP server that fails as it is told to and an OAuth server, both on loopback, and a mail folder."""

import email
import email.policy
import json
import threading
from base64 import b64decode
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from makegood.gateways.channels.mail.imap import Entry, Folder
from makegood.operations.mail.reader import Reader
from makegood.sandbox.process import LOOPBACK, free_port
from makegood.settings.environment import MailboxReading
from support.mail.messages import AUTHSERV, SHOP


class SmtpServer:
    """`answers` are the next replies to a mail; then 250. `tries` has every mail, `mails` the accepted."""

    def __init__(self):
        self.answers, self.tries, self.mails, self.recipients = [], [], [], []
        self.logins, self.revoked = [], set()
        self.awake = threading.Event()
        self.awake.set()
        self.port = free_port()
        self.settings = {"smtp_url": f"smtp://{LOOPBACK}:{self.port}", "mail_from": SHOP}
        self._controller = Controller(
            self, LOOPBACK, self.port, server_hostname="test", auth_require_tls=False
        )

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self.awake.set()
        self._controller.stop()

    async def handle_DATA(self, server, session, envelope):
        self.tries.append(envelope.content)
        await server.loop.run_in_executor(None, self.awake.wait)
        if self.answers:
            return self.answers.pop(0)
        self.recipients += envelope.rcpt_tos
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    async def auth_XOAUTH2(self, server, arguments):
        user, bearer = b64decode(arguments[1]).decode().strip("\x01").split("\x01")
        self.logins.append((user, bearer))
        if bearer.removeprefix("auth=Bearer ") in self.revoked:
            await server.challenge_auth('{"status": "401"}')
            return AuthResult(success=False, handled=False)
        return AuthResult(success=True)


class OAuthServer(ThreadingHTTPServer):
    """`forms` holds each request. It hands out `tokens` in turn, and then refuses."""

    def __init__(self, *tokens, lifetime=3600):
        super().__init__((LOOPBACK, 0), _Grant)
        self.tokens, self.lifetime, self.forms = [*tokens], lifetime, []
        self.settings = {
            "mail_oauth_token_url": f"http://{LOOPBACK}:{self.server_port}/token",
            "mail_oauth_client_id": "client",
            "mail_oauth_client_secret": "client-secret",
        }
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Grant(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.forms.append(dict(parse_qsl(self.rfile.read(int(self.headers["content-length"])).decode())))
        answer = {"error": "invalid_grant", "error_description": "help@shop.example has revoked it"}
        if server.tokens:
            refresh = f"refresh-{len(server.forms)}"
            answer = {
                "access_token": server.tokens.pop(0),
                "expires_in": server.lifetime,
                "refresh_token": refresh,
            }
        self.send_response(400 if "error" in answer else 200)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


class Inbox:
    """Stands in for an IMAP session. Mails are numbered from 1, and `fetched` has the numbers read."""

    def __init__(self, *mails):
        self.mails, self.fetched = [*mails], []

    def read_into(self, world):
        url = f"imaps://help:unused@{LOOPBACK}/INBOX"
        Reader(world.service, MailboxReading(imap_url=url, mail_authserv=AUTHSERV, mail_from=SHOP)).read(self)

    def open(self, _name):
        return Folder(validity=7, last_uid=len(self.mails), takes_keywords=False)

    def between(self, first, last):
        return list(range(first, last + 1))

    def entries(self, uids):
        return [Entry(uid, len(bytes(self.mails[uid - 1])), datetime.now(UTC), frozenset()) for uid in uids]

    def fetch(self, uid, _most):
        self.fetched.append(uid)
        return bytes(self.mails[uid - 1])
