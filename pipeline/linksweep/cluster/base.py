"""What a cluster is."""

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from distributed import Client


class Cluster(Protocol):
    client: "Client"

    def tend(self) -> str:
        """Replace lost workers, or raise `RunError`. Returns what to say while none has come."""
