"""OpenTelemetry spans. They hold ids, counts and fixed words, and never a text or an error's message."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import structlog
from opentelemetry import trace
from opentelemetry.trace import Span, SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from makegood.gateways.errors import ServiceError

_ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
_HEADER = "traceparent"
_W3C = TraceContextTextMapPropagator()
_tracer = trace.get_tracer("makegood")


def configure() -> None:
    """Export over OTLP/HTTP if an endpoint is set, unless the process has been given a provider already."""
    wanted = any(map(os.environ.get, _ENDPOINTS)) and os.environ.get("OTEL_TRACES_EXPORTER") != "none"
    if not (wanted and _is_off()):
        return
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError:
        # No error, since a host may set these variables for all that runs on it.
        structlog.get_logger("makegood").warning("no traces are sent; in the checkout, pip install '.[otel]'")
        return
    provider = TracerProvider(
        resource=Resource.create({"service.name": os.environ.get("OTEL_SERVICE_NAME") or "makegood"})
    )
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)


def _is_off() -> bool:
    return isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)


@contextmanager
def span(
    name: str,
    attributes: Mapping[str, str | int] | None = None,
    *,
    kind: SpanKind = SpanKind.INTERNAL,
    parent: str | None = None,
) -> Iterator[Span]:
    """`parent` is a W3C traceparent. Only a failed call is an error, since other exceptions steer a job."""
    if not parent and _is_off():
        yield trace.INVALID_SPAN
        return
    context = _W3C.extract({_HEADER: parent}) if parent else None
    with _tracer.start_as_current_span(
        name, context, kind, attributes, record_exception=False, set_status_on_exception=False
    ) as current:
        try:
            yield current
        except ServiceError as error:
            current.set_status(StatusCode.ERROR)
            current.set_attribute("error.type", str(error))
            raise


def headers() -> dict[str, str]:
    """What lets another service go on with the current trace. Empty outside one."""
    carrier: dict[str, str] = {}
    _W3C.inject(carrier)
    return carrier


def traceparent() -> str | None:
    return headers().get(_HEADER)
