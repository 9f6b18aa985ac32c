"""Millrace, as a source sees it."""

import threading
from collections.abc import Callable, Mapping

from . import plugin_pb2 as pb
from ._batch import Batch

_MOST_NOT_TAKEN = 4


class Intake:
    """Takes a source's batches."""

    def __init__(self, saved: dict[str, bytes], respond: Callable[[pb.Response], None]) -> None:
        #: The positions that were stored when the source started.
        self.saved = saved
        #: Once it is set, the source has 3 s to send what it could not read again, and return.
        self.stopping = threading.Event()
        self._respond = respond
        self._room = threading.Semaphore(_MOST_NOT_TAKEN)

    def send(self, batch: Batch, positions: Mapping[str, bytes | None] | None = None) -> None:
        """Hand a batch over, and block while Millrace is behind.

        The positions are stored once this batch and all before it are durable. None forgets a key.
        """
        sent = pb.Sent(
            batch=batch._encode(),
            positions=[pb.Position(key=key, value=value) for key, value in (positions or {}).items()],
        )
        self._room.acquire()
        self._respond(pb.Response(sent=sent))
