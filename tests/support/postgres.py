"""A real PostgreSQL cluster on a loopback port. Each test gets a schema of its own in it."""

import os
import select
import shutil
import signal
import socket
import socketserver
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import psycopg

from support.temporal import free_port, until

_DEBIAN = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
INITDB = _DEBIAN[-1] if _DEBIAN else shutil.which("initdb")
WHY_SKIPPED = "needs PostgreSQL's `initdb` and `postgres` (Debian: postgresql)"
PASSWORD = "hunter2"


class Cluster:
    """Unless it is `durable`, it does not wait for the disk. A killed server still loses nothing."""

    def __init__(self, durable=False):
        self.port = free_port()
        self.address = f"postgresql://ann:{PASSWORD}@127.0.0.1:{self.port}/postgres"
        self._durable = durable
        # Not in pytest's folder, which only its owner can enter: Postgres refuses to run as root.
        self._folder = Path(tempfile.mkdtemp(prefix="surestep-postgres-"))
        self._as_owner = {"user": "nobody"} if os.getuid() == 0 else {}
        if self._as_owner:
            shutil.chown(self._folder, "nobody")
        (self._folder / "password").write_text(PASSWORD)
        (self._folder / "password").chmod(0o644)
        # English sorts ids otherwise than bytes do, as most databases in service would.
        language = ["--locale=C", "--locale-provider=icu", "--icu-locale=en"]
        login = ["--username=ann", "--pwfile=password", "--auth=password"]
        subprocess.run(
            [INITDB, "--no-sync", "--encoding=UTF8", *language, *login, "data"],
            cwd=self._folder,
            check=True,
            stdout=subprocess.DEVNULL,
            **self._as_owner,
        )
        self.start()

    def url(self, schema=None, **parameters):
        parameters = {"schema": schema or f"test_{os.urandom(6).hex()}", **parameters}
        return self.address + "?" + "&".join(f"{name}={value}" for name, value in parameters.items())

    def sql(self, text, *parameters):
        with psycopg.connect(self.address, autocommit=True) as connection:
            cursor = connection.execute(text, parameters or None)
            return cursor.fetchall() if cursor.description else None

    def start(self):
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "shared_buffers": "32MB",
            "fsync": self._durable,
        }
        with (self._folder / "log").open("a") as log:
            self._process = subprocess.Popen(
                [
                    Path(INITDB).with_name("postgres"),
                    "-D",
                    "data",
                    *(f"--{n}={v}" for n, v in settings.items()),
                ],
                cwd=self._folder,
                stdout=log,
                stderr=log,
                **self._as_owner,
            )
        until(self._answers)

    def crash(self):
        """With no checkpoint, so that the next start recovers from the log."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def _answers(self):
        assert self._process.poll() is None, (self._folder / "log").read_text()
        with suppress(psycopg.OperationalError):
            return self.sql("SELECT 1")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.crash()
        shutil.rmtree(self._folder)


class Link(socketserver.ThreadingTCPServer):
    """The network between one client and a cluster."""

    daemon_threads = True

    def __init__(self, cluster):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.cluster = cluster
        self.is_up = threading.Event()
        """While it is not set, packets wait."""
        self.is_up.set()
        self.loses_reply = lambda request: False
        """If so, the server gets the request, and the client a closed connection."""
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def to(self, url):
        return url.replace(f":{self.cluster.port}/", f":{self.server_address[1]}/")

    def __exit__(self, *exception):
        self.is_up.set()
        self.shutdown()
        self.server_close()


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        link, client = self.server, self.request
        with suppress(OSError), socket.create_connection(("127.0.0.1", link.cluster.port)) as server:
            while True:
                source = select.select([client, server], [], [])[0][0]
                data = source.recv(1 << 16)
                link.is_up.wait()
                (server if source is client else client).sendall(data)
                if not data or (source is client and link.loses_reply(data) and server.recv(1 << 16)):
                    return
