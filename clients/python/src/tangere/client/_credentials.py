"""What a client shows a guarded server, and how it knows that server."""

import codecs
import ipaddress
import os
import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path

import grpc

from ._feedback import Error, ErrorKind

# No proxy belongs in a force loop, and a shared subchannel would bring its long back-off.
_OPTIONS = (
    ("grpc.enable_http_proxy", 0),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.max_receive_message_length", 256 << 20),
)

File = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class Credentials:
    """A token, and the files for TLS. Files are read once, on connecting. `repr` has no secret."""

    token: str | None = field(default=None, repr=False)
    """A bearer token, sent with every call."""
    token_file: File | None = field(default=None, repr=False)
    """A file that holds one, in place of `token`."""
    server_ca: File | None = None
    """Use TLS, and trust only the authorities in this PEM file. A Unix socket never has TLS."""
    server_name: str | None = None
    """The name that the server's certificate must have, in place of the address's host."""
    client_cert: File | None = None
    """A certificate to show, for mutual TLS."""
    client_key: File | None = field(default=None, repr=False)
    """That certificate's key."""
    plaintext_token: bool = False
    """Let the token leave this machine without TLS, for a network that encrypts by itself."""

    @classmethod
    def from_environment(cls) -> "Credentials":
        """What the `tangere` commands read: for each field, a variable such as `TANGERE_TOKEN`."""

        def variable(name: str) -> str | None:
            return os.environ.get(f"TANGERE_{name}") or None

        plaintext = variable("PLAINTEXT_TOKEN") or ""
        return cls(
            token=variable("TOKEN"),
            token_file=variable("TOKEN_FILE"),
            server_ca=variable("SERVER_CA"),
            server_name=variable("SERVER_NAME"),
            client_cert=variable("CLIENT_CERT"),
            client_key=variable("CLIENT_KEY"),
            plaintext_token=plaintext.lower() in ("1", "true", "yes", "on"),
        )


class Remote:
    """A server, and all that it takes to call it. Making one checks credentials, and no more."""

    def __init__(self, address: str, credentials: Credentials) -> None:
        self.address = address
        self._name = credentials.server_name
        token, tls = _token(credentials), _tls(credentials)
        self._tls = None if address.startswith("unix:") else tls
        if token and not (self._tls or credentials.plaintext_token or _is_local(address)):
            raise _invalid(
                f"anybody on the way to {address} could read the token; "
                "use TLS with `server_ca`, or accept that with `plaintext_token`"
            )
        self.metadata = (("authorization", f"Bearer {token}"),) if token else ()

    def channel(self) -> grpc.Channel:
        if self._tls is None:
            return grpc.insecure_channel(self.address, _OPTIONS)
        name = [("grpc.ssl_target_name_override", self._name)] if self._name else []
        return grpc.secure_channel(self.address, self._tls, [*_OPTIONS, *name])

    def advice(self) -> str:
        """What to check when there is no connection. gRPC gives TLS's failures no code."""
        if self._tls is None:
            return "is `tangere serve` listening there? If it has TLS, give `server_ca`"
        return "is `tangere serve` listening there with TLS, and are the certificates right?"


def _invalid(message: str) -> Error:
    return Error(message, ErrorKind.INVALID)


def _is_local(address: str) -> bool:
    """Judged by the text alone, since a name may resolve differently on connecting."""
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost" or address.startswith("unix:")


def _read(path: File, what: str) -> str:
    """Errors name the field and not the path, which may be a secret given in the wrong place."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise _invalid(f"`{what}` cannot be read: {error.strerror}; check the path") from None
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if wide else "utf-8-sig", "replace")


def _token(credentials: Credentials) -> str | None:
    file = credentials.token_file
    token = credentials.token if file is None else _read(file, "token_file")
    if token is not None and not re.fullmatch(r"[!-~]{1,512}", token := token.strip()):
        raise _invalid("a token is one word of ASCII; give just what `tangere token` printed")
    return token


def _tls(credentials: Credentials) -> grpc.ChannelCredentials | None:
    certificate, key = credentials.client_cert, credentials.client_key
    if (certificate is None) != (key is None):
        raise _invalid("give both `client_cert` and `client_key`")
    if credentials.server_ca is None:
        if certificate or credentials.server_name:
            raise _invalid("TLS needs `server_ca`, to know the server by")
        return None
    # Given an empty file, gRPC would trust its own list of authorities instead.
    authorities = _read(credentials.server_ca, "server_ca")
    if "-----BEGIN CERTIFICATE-----" not in authorities:
        raise _invalid("`server_ca` holds no certificate; give a PEM file")
    if certificate is None or key is None:
        return grpc.ssl_channel_credentials(authorities.encode())
    pair = _read(key, "client_key").encode(), _read(certificate, "client_cert").encode()
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(certificate, key, password="")
    except ssl.SSLError:
        advice = "give a PEM certificate and its own key, with no passphrase"
        raise _invalid(f"`client_cert` and `client_key` cannot be used; {advice}") from None
    return grpc.ssl_channel_credentials(authorities.encode(), *pair)
