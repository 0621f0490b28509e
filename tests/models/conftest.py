import socket

import pytest


@pytest.fixture(autouse=True)
def own_servers_only(request, monkeypatch):
    """Stops, and fails the test for, any look-up of a host or connection to a port that it did not open."""
    if request.node.get_closest_marker("real_model"):
        yield
        return
    ports, attempts = set(), []
    bind, connect, look_up = socket.socket.bind, socket.socket.connect, socket.getaddrinfo

    def require(allowed, target):
        if not allowed:
            attempts.append(target)
            raise OSError(f"{target} is not this test's server")

    def guarded_bind(self, address):
        bind(self, address)
        ports.add(self.getsockname()[1])

    def guarded_connect(self, address):
        require(address[0] == "127.0.0.1" and address[1] in ports, address)
        return connect(self, address)

    def guarded_look_up(host, *arguments, **options):
        require(host in ("127.0.0.1", b"127.0.0.1"), host)
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket.socket, "bind", guarded_bind)
    monkeypatch.setattr(socket.socket, "connect", guarded_connect)
    monkeypatch.setattr(socket, "getaddrinfo", guarded_look_up)
    yield
    assert not attempts
