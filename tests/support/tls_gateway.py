"""What stands before a hosted Temporal server: TLS, and a check of an API key or a client certificate."""

import asyncio
import ssl
import threading
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.events import RequestReceived

NAME = "temporal.test"
UNAUTHENTICATED = {
    ":status": "200",
    "content-type": "application/grpc",
    "grpc-status": "16",
    "grpc-message": "Request unauthorized.",
}


def write_identity(folder, stem, name=None):
    """A self-signed certificate for `name` or else `NAME`, and its key. Gives their paths."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name.from_rfc4514_string(f"CN={stem}")
    day = timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([name or x509.DNSName(NAME)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, paths = serialization.Encoding.PEM, (folder / f"{stem}.pem", folder / f"{stem}.key")
    paths[0].write_bytes(certificate.public_bytes(pem))
    paths[1].write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return tuple(map(str, paths))


@contextmanager
def gateway(port, identity, api_key=None, client_certificate=None):
    """Gives its address. A client that it admits is connected to `port`."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*identity)
    context.set_alpn_protocols(["h2"])
    if client_certificate:
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(client_certificate)
    address, stop = Future(), threading.Event()

    async def connect(reader, writer):
        with closing(writer), suppress(OSError, asyncio.CancelledError):
            if opening := await _admit(reader, writer, api_key):
                from_server, to_server = await asyncio.open_connection("127.0.0.1", port)
                to_server.write(opening)
                await asyncio.gather(_pipe(reader, to_server), _pipe(from_server, writer))

    async def serve():
        with closing(await asyncio.start_server(connect, "127.0.0.1", 0, ssl=context)) as server:
            address.set_result(f"127.0.0.1:{server.sockets[0].getsockname()[1]}")
            await asyncio.to_thread(stop.wait)

    thread = threading.Thread(target=asyncio.run, args=(serve(),))
    thread.start()
    try:
        yield address.result(60)
    finally:
        stop.set()
        thread.join()


async def _admit(reader, writer, api_key):
    """What the client has sent up to its first request, if that has the key. Other requests are refused."""
    connection = H2Connection(H2Configuration(client_side=False, header_encoding="ascii"))
    connection.initiate_connection()
    opening = b""
    while data := await reader.read(65536):
        opening += data
        for event in connection.receive_data(data):
            if isinstance(event, RequestReceived):
                if api_key is None or ("authorization", f"Bearer {api_key}") in event.headers:
                    return opening
                connection.send_headers(event.stream_id, list(UNAUTHENTICATED.items()), end_stream=True)
                writer.write(connection.data_to_send())
    return None


async def _pipe(reader, writer):
    with closing(writer):
        while data := await reader.read(65536):
            writer.write(data)
