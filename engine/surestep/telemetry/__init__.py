"""Traces, metrics and logs of runs. OpenTelemetry is imported only where a program has set it up."""
