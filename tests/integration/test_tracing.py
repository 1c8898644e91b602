"""A real worker and API export to a collector on loopback, which reads OTLP as any would."""

import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from makegood.sandbox.faults import Status
from makegood.sandbox.process import free_port, wait_until
from support.orders import dinner, words
from support.web import API_KEYS, KEYS

MESSAGE = "The pad thai was missing. Regards, Mika"
PRODUCER = """
import sys, makegood
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
tracer = TracerProvider().get_tracer("helpdesk")
with tracer.start_as_current_span("ticket") as span, makegood.Client() as client:
    client.submit(dict(zip(("id", "order_id", "message"), sys.argv[1:])))
print(trace.format_trace_id(span.get_span_context().trace_id))
"""


class _Export(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.bodies.append(body)
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
            self.server.spans += [span for scope in resource.scope_spans for span in scope.spans]
        self.send_response(200)
        self.send_header("content-length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def collector():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Export) as server:
        server.spans, server.bodies = [], []
        server.env = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "OTEL_BSP_SCHEDULE_DELAY": "20",
            "ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE": "content",
        }
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def attributes(span):
    return {one.key: getattr(one.value, one.value.WhichOneof("value")) for one in span.attributes}


def trace_of(collector, job_id):
    """Once the job's last run has been exported."""

    def runs():
        return [span for span in collector.spans if attributes(span).get("makegood.job.id") == job_id]

    wait_until(lambda: any(attributes(run)["makegood.run.end"] == "DONE" for run in runs()), what="the trace")
    (trace_id,) = {run.trace_id for run in runs()}
    return trace_id.hex(), [span for span in collector.spans if span.trace_id == trace_id]


@pytest.mark.real
def test_a_job_is_one_trace_from_its_producer_across_retries_and_holds_no_text(world, collector):
    port = free_port()
    api = world.start("serve", f"--port={port}", MAKEGOOD_API_KEYS=API_KEYS, **collector.env)
    world.worker(**collector.env)
    wait_until(lambda: "Serving" in api.output(), what="the API")
    over_http = {"MAKEGOOD_API_URL": f"http://127.0.0.1:{port}", "MAKEGOOD_API_KEY": KEYS["shop"]}

    for job_id, way in (("http", over_http), ("redis", {}), ("untraced", None)):
        world.shop.add(dinner(order_id := f"A-{job_id}"))
        world.shop.fail("refund", Status(503), order_id=order_id)
        if way is None:
            world.submit(words(MESSAGE, job_id, order_id))
        else:
            command = [sys.executable, "-c", PRODUCER, job_id, order_id, MESSAGE]
            produced = subprocess.check_output(command, env=world.env(**way), text=True).strip()
        trace_id, spans = trace_of(collector, job_id)
        names = [span.name for span in spans]

        assert way is None or trace_id == produced
        assert {"screen", "investigate", "decide", "pay", "confirm", "write", "read shop-orders"} < set(names)
        assert names.count("run job") == 2
        assert [attributes(s).get("error.type") for s in spans if s.name == "refund"] == [
            "shop answered 503",
            None,
        ]
        chats = [attributes(span) for span in spans if span.name.startswith("chat claude-")]
        assert [(chat["gen_ai.request.model"], chat["gen_ai.usage.output_tokens"]) for chat in chats] == [
            (row.model, row.usage.output) for row in world.story(job_id).ledger
        ]

    wait_until(lambda: "submit jobs" in [span.name for span in collector.spans], what="the API's span")
    sent = b"".join(collector.bodies).lower()
    assert [secret for secret in (b"mika", b"pad thai", b"test-key", b"key-of-the") if secret in sent] == []
