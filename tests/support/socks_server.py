"""A SOCKS5 proxy on the loopback interface. Whatever host it is asked for, it connects to that port here."""

import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


class _Handler(BaseRequestHandler):
    def read(self, count):
        return self.request.recv(count, socket.MSG_WAITALL)

    def read_counted(self):
        return self.read(self.read(1)[0])

    def handle(self):
        self.read(1)
        with_login = 2 in self.read_counted()
        if self.server.hangs_up:
            return
        self.request.sendall(b"\5\2" if with_login else b"\5\0")
        if with_login:
            self.read(1)
            self.server.logins.append((self.read_counted().decode(), self.read_counted().decode()))
            self.request.sendall(b"\1\0")
        by_name = self.read(4)[3] == 3
        self.server.hosts.append(self.read_counted().decode() if by_name else socket.inet_ntoa(self.read(4)))
        with socket.create_connection(("127.0.0.1", int.from_bytes(self.read(2)))) as target:
            self.request.sendall(b"\5\0\0\1" + bytes(6))
            threading.Thread(target=_relay, args=[target, self.request], daemon=True).start()
            _relay(self.request, target)


def _relay(source, target):
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


@contextmanager
def socks_proxy():
    with ThreadingTCPServer(("127.0.0.1", 0), _Handler) as proxy:
        proxy.daemon_threads, proxy.hangs_up, proxy.hosts, proxy.logins = True, False, [], []
        proxy.address = f"127.0.0.1:{proxy.server_address[1]}"
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
