"""The web application and a webhook receiver, each on a loopback port of this process."""

import base64
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import uvicorn
from standardwebhooks import Webhook

from makegood.sandbox.process import wait_until
from makegood.settings.server import ServerSettings
from makegood.web.app import create_app

KEYS = {"shop": "key-of-the-shop", "chat": "key-of-the-chat"}
API_KEYS = ",".join(f"{name}:{key}" for name, key in KEYS.items())
SECRET = "whsec_" + base64.b64encode(b"a secret that only tests use....").decode()


@contextmanager
def serving(world, config=None, **settings):
    """Yields the base URL."""
    app = create_app(ServerSettings(**world.shared | {"api_keys": API_KEYS} | settings), config)
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        wait_until(lambda: server.started, what="the API")
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


class Receiver(ThreadingHTTPServer):
    """`events` holds the id and verified body of each attempt. `answers` are the next statuses; then 204."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Hook)
        self.events, self.answers = [], []
        self.awake = threading.Event()
        self.awake.set()
        self.settings = {"webhook_url": f"http://127.0.0.1:{self.server_port}/hook", "webhook_secret": SECRET}
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.awake.set()
        self.shutdown()
        self.server_close()


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.events.append(
            (self.headers["webhook-id"], Webhook(SECRET).verify(body, dict(self.headers)))
        )
        self.server.awake.wait()
        self.send_response(self.server.answers.pop(0) if self.server.answers else 204)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass
