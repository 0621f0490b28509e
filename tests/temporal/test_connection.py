"""TLS and API keys, set as Temporal's own variables, against a gateway before the real server."""

import asyncio
from contextlib import ExitStack

import pytest

from support.temporal import host_on
from support.tls_gateway import NAME, gateway, write_identity
from surestep.errors import StoreError, UsageError
from surestep.hosts.temporal.connection import connect

TRUST = {"TLS_SERVER_CA_CERT_PATH": "server.pem", "TLS_SERVER_NAME": NAME}
KEY = {"API_KEY": "open-sesame"}
CERTIFICATE = {"TLS_CLIENT_CERT_PATH": "client.pem", "TLS_CLIENT_KEY_PATH": "client.key"}


@pytest.fixture
def address_of(server, tmp_path, monkeypatch):
    """Sets the variables, and gives the address of a server that asks for a key, a certificate or nothing."""
    monkeypatch.chdir(tmp_path)
    own, (client, _) = write_identity(tmp_path, "server"), write_identity(tmp_path, "client")
    demands = {"key": {"api_key": KEY["API_KEY"]}, "certificate": {"client_certificate": client}}
    with ExitStack() as stack:

        def address_of(demand, variables):
            for name, value in variables.items():
                monkeypatch.setenv(f"TEMPORAL_{name}", value)
            if demand is None:
                return server.address
            return stack.enter_context(gateway(server.port, own, **demands[demand]))

        yield address_of


@pytest.mark.parametrize(
    ("demand", "variables"),
    [
        ("key", TRUST | KEY),
        ("certificate", TRUST | CERTIFICATE),
        (None, KEY | {"TLS": "false"}),
        (None, {"API_KEY": "", "NAMESPACE": ""}),
    ],
)
def test_a_run_gets_through(address_of, world, caller, demand, variables):
    client = caller(host_on(address_of(demand, variables), "in-process"))
    assert client.start("steps: {a: {set: 1}}").structured == 1


@pytest.mark.parametrize(
    ("demand", "variables", "tls"),
    [
        ("key", TRUST, "on"),
        ("key", TRUST | {"API_KEY": "open-barley"}, "on"),
        ("key", KEY, "on"),
        ("key", TRUST | KEY | {"TLS_SERVER_NAME": "other.test"}, "on"),
        ("key", {}, "off"),
        ("certificate", TRUST, "on"),
        ("certificate", TRUST | CERTIFICATE | {"TLS_CLIENT_KEY_PATH": "client.pem"}, "on"),
        (None, KEY, "on"),
    ],
)
def test_a_server_that_turns_the_client_away_is_not_said_to_be_down(address_of, demand, variables, tls):
    with pytest.raises(StoreError, match=f"check the API key and TLS settings. TLS is {tls}.$"):
        asyncio.run(connect(address_of(demand, variables)))


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"TLS_SERVER_CA_CERT_PATH": "absent.pem"}, "cannot be read: .*absent.pem"),
        ({"TLS_CLIENT_CERT_PATH": "client.pem"}, "cannot be used: .*private key"),
        ({"PROFILE": "absent"}, "cannot be read: .*absent"),
    ],
)
def test_a_faulty_setting_is_named(address_of, variables, message):
    with pytest.raises(UsageError, match=message):
        asyncio.run(connect(address_of(None, variables)))


def test_the_configuration_file_is_read(address_of, write):
    profile = write("temporal.toml", '[profile.work]\nnamespace = "payroll"')
    address = address_of(None, {"CONFIG_FILE": str(profile), "PROFILE": "work"})
    assert asyncio.run(connect(address)).namespace == "payroll"


def test_an_address_that_is_none_is_refused():
    with pytest.raises(UsageError, match="HOST:PORT"):
        asyncio.run(connect("two words"))
