"""OTLP receivers on loopback ports, and an SDK that keeps what it is given."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from opentelemetry import metrics, trace
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter


class Sdk:
    """The global providers can be set only once in a process, so it replaces them for one test."""

    def __init__(self, monkeypatch):
        self.exporter, self.reader = InMemorySpanExporter(), InMemoryMetricReader()
        tracing = TracerProvider(shutdown_on_exit=False)
        tracing.add_span_processor(SimpleSpanProcessor(self.exporter))
        metering = MeterProvider([self.reader], shutdown_on_exit=False)
        monkeypatch.setattr(trace, "_TRACER_PROVIDER", tracing)
        monkeypatch.setattr(metrics._internal, "_METER_PROVIDER", metering)
        self.span = tracing.get_tracer("caller").start_as_current_span

    @property
    def spans(self):
        return self.exporter.get_finished_spans()

    def named(self, name):
        return [span for span in self.spans if span.name == name]

    def paths(self):
        """Each span's name after those of its ancestors."""
        by_id = {span.context.span_id: span for span in self.spans}

        def path(span):
            return f"{path(by_id[span.parent.span_id])} > {span.name}" if span.parent else span.name

        return sorted(map(path, self.spans))

    def points(self, name):
        scopes = self.reader.get_metrics_data().resource_metrics[0].scope_metrics
        return [
            point for s in scopes for one in s.metrics if one.name == name for point in one.data.data_points
        ]


class Received:
    def __init__(self):
        self.url, self.spans, self.metrics, self.services = None, [], set(), set()

    def take(self, path, body):
        if "trace" in path:
            for source in ExportTraceServiceRequest.FromString(body).resource_spans:
                named = {one.key: one.value.string_value for one in source.resource.attributes}
                self.services.add(named["service.name"])
                self.spans += [span for scope in source.scope_spans for span in scope.spans]
        else:
            for source in ExportMetricsServiceRequest.FromString(body).resource_metrics:
                self.metrics |= {metric.name for scope in source.scope_metrics for metric in scope.metrics}
        return b""


@contextmanager
def http_receiver():
    received = Received()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.take(self.path, self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        received.url = f"http://127.0.0.1:{server.server_port}"
        try:
            yield received
        finally:
            server.shutdown()


@contextmanager
def grpc_receiver():
    import grpc

    received = Received()

    class Handler(grpc.GenericRpcHandler):
        def service(self, call):
            return grpc.unary_unary_rpc_method_handler(lambda body, _: received.take(call.method, body))

    server = grpc.server(ThreadPoolExecutor(2), [Handler()])
    received.url = f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    try:
        yield received
    finally:
        server.stop(None).wait()
