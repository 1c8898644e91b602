"""A server on loopback that answers in bytes of the test's choosing, at a pace of its choosing."""

import select
import socket
import threading
import time
from contextlib import suppress

from makegood.sandbox.process import LOOPBACK

HANG_UP = object()


class Wire:
    """Sends the next reply for each request. `connections` holds the requests that came on each.

    A reply may be a function, which is handed the connection and ends it.
    """

    def __init__(self, replies, context):
        self.connections, self.hung_up = [], threading.Event()
        self._sockets = [socket.create_server((LOOPBACK, 0))]
        self.port = self._sockets[0].getsockname()[1]
        self.url = f"{'https' if context else 'http'}://{LOOPBACK}:{self.port}"
        threading.Thread(target=self._accept, args=(list(replies), context), daemon=True).start()

    def _accept(self, replies, context):
        with suppress(OSError):
            while True:
                peer = self._sockets[0].accept()[0]
                self._sockets.append(peer)
                threading.Thread(target=self._serve, args=(peer, replies, context), daemon=True).start()

    def _serve(self, peer, replies, context):
        with suppress(OSError), context.wrap_socket(peer, server_side=True) if context else peer as peer:
            self.connections.append(requests := [])
            while replies and replies[0] is not HANG_UP and (request := peer.recv(65536)):
                requests.append(request)
                if callable(reply := replies.pop(0)):
                    reply(peer)
                    break
                peer.sendall(reply)
                if request.startswith(b"POST") and request.endswith(b"\r\n\r\n"):
                    # Its body comes apart from its headers, and is no further request.
                    peer.recv(65536)
            if replies and replies[0] is HANG_UP:
                replies.pop(0)
        self.hung_up.set()

    def close(self):
        for each in self._sockets:
            with suppress(OSError), each:
                each.shutdown(socket.SHUT_RDWR)


def silence(peer):
    peer.recv(1)


def trickle(start, drop=b" "):
    """Never silent for long, and never done."""

    def reply(peer):
        peer.sendall(start)
        while True:
            peer.sendall(drop)
            time.sleep(0.02)

    return reply


def pour(chunks):
    def reply(peer):
        for chunk in chunks:
            peer.sendall(chunk)

    return reply


def tunnel(server):
    """A proxy's answer to CONNECT, which leads to this `Wire` whatever was asked for."""

    def reply(peer):
        with socket.create_connection((LOOPBACK, server.port)) as far:
            peer.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
            while True:
                for source in select.select([peer, far], [], [])[0]:
                    if not (data := source.recv(65536)):
                        return
                    (far if source is peer else peer).sendall(data)

    return reply
