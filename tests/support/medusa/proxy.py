"""Stands between makegood and the tests' Medusa, to lose or hold refunds."""

import httpx2

from makegood.sandbox.server import Response, Server, encode


class Proxy(Server):
    """`answers` are the statuses that Medusa gave to refund requests."""

    def __init__(self, medusa_url):
        self._client = httpx2.Client(base_url=medusa_url, timeout=90, trust_env=False)
        self.answers = []
        super().__init__(0)

    def fail_refund(self, fault):
        self._faults.add(fault, "POST", None)

    def close(self):
        super().close()
        self._client.close()

    def _answer(self, incoming):
        return self._act_out(self._faults.take(incoming.method, None), lambda: self._forward(incoming))

    def _forward(self, incoming):
        headers = {
            name: value for name in ("Authorization", "Content-Type") if (value := incoming.headers[name])
        }
        target = f"{incoming.path}?{incoming.query}"
        reply = self._client.request(incoming.method, target, headers=headers, content=incoming.body)
        if incoming.method == "POST":
            self.answers.append(reply.status_code)
        return Response(reply.status_code, reply.content)

    def _error(self, status, message):
        return Response(status, encode({"message": message}))
