"""A cluster that somebody else started, and that we leave running."""

import contextlib
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass

from distributed import Client
from distributed.utils import silence_logging_cmgr

from ..errors import InputError, RunError
from .base import Cluster

_CONNECT_SECONDS = 10


@dataclass
class Running:
    client: Client

    def tend(self) -> str:
        return "the scheduler has none, and an adaptive cluster does not grow beyond its minimum"


def check(address: str | None, client: object) -> None:
    if address is not None:
        if not re.fullmatch(r"((tcp|tls|wss?)://)?[^/\s]+:\d{1,5}/?", str(address)):
            raise InputError(f"scheduler: {address!r} is not an address like tcp://HOST:8786")
    elif not isinstance(client, Client) or client.asynchronous:
        raise InputError("client: must be a distributed.Client that is not asynchronous")
    elif client.status != "running":
        raise InputError(f"client: it is {client.status}")


@contextlib.contextmanager
def connected(address: str | None, client: Client | None) -> Iterator[Cluster]:
    if client is not None:
        yield Running(client)
        return
    with silence_logging_cmgr(logging.CRITICAL):
        try:
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except Exception as error:
            raise RunError(f"no scheduler answers at {address}: {error}") from None
        try:
            yield Running(client)
        finally:
            with contextlib.suppress(OSError):  # the scheduler may be gone, or hang
                client.close(timeout=1)
