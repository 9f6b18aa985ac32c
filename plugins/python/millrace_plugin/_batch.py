"""Batches and their events. Each column is decoded whole, when it is first used."""

import time
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from functools import cached_property
from itertools import accumulate, chain, groupby, repeat
from operator import add, sub
from typing import Any, NamedTuple

from . import _fields
from . import plugin_pb2 as pb

_PARSED, _ROW = 1, 2


class Origin(NamedTuple):
    """Where an event came from. Unless stream is empty, it and start are an id that every replay repeats."""

    log: str = ""
    stream: str = ""
    start: int = 0
    end: int = 0


_NO_ORIGIN = Origin()


class Batch:
    """Events in order. The columns hold the same data as the events, and are the faster way to it."""

    def __init__(self, wire: pb.Batch | None = None) -> None:
        self._wire = pb.Batch() if wire is None else wire
        self._count = len(self._wire.body_sizes)
        self._dropped: set[int] = set()
        #: The reasons for which events were rejected, by their indexes.
        self.rejected: dict[int, str] = {}

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator["Event"]:
        return map(Event, repeat(self), range(self._count))

    def __getitem__(self, index: int) -> "Event":
        return Event(self, range(self._count)[index])

    @cached_property
    def bodies(self) -> list[bytes]:
        data = self._wire.bodies
        return [data[start:end] for start, end in _fields.bounds(self._wire.body_sizes)]

    @cached_property
    def keys(self) -> list[bytes | None]:
        data, sizes = self._wire.keys, self._or_zeros(self._wire.key_sizes)
        spans = _fields.bounds(size and size - 1 for size in sizes)
        return [data[start:end] if size else None for size, (start, end) in zip(sizes, spans, strict=True)]

    @cached_property
    def times(self) -> list[int]:
        """The events' times, in nanoseconds since 1970."""
        read = self._spread(run.read_time for run in self._runs)
        times = list(map(add, read, self._or_zeros(self._wire.times)))
        return times if max(times, default=0) < 2**63 else list(map(_wrap, times))

    @cached_property
    def origins(self) -> list[Origin]:
        lengths = self._or_zeros(self._wire.lengths)
        ends = list(accumulate(map(add, self._or_zeros(self._wire.gaps), lengths)))
        logs = self._spread(_fields.to_text(run.log) for run in self._runs)
        streams = self._spread(_fields.to_text(run.stream) for run in self._runs)
        return list(map(Origin, logs, streams, map(sub, ends, lengths), ends))

    @cached_property
    def fields(self) -> list[dict[str, Any]]:
        own = list(zip(_fields.names(self._wire.fields), _fields.values(self._wire.fields), strict=True))
        shared: list[dict[str, Any]] = []
        for run in self._runs:
            if run.fields.nested:  # events must not share what can be edited
                shared += (_fields.members(run.fields) for _ in range(run.events))
            else:
                shared += map(dict, repeat(_fields.members(run.fields), run.events))
        for fields, (start, end) in zip(shared, _fields.bounds(self._wire.field_counts), strict=False):
            fields.update(own[start:end])
        return shared

    @cached_property
    def _flags(self) -> list[int]:
        return self._or_zeros(self._wire.flags)

    @cached_property
    def _runs(self) -> list[pb.Run]:
        return list(self._wire.runs) or [pb.Run(events=self._count, read_time=time.time_ns())]

    def _spread(self, by_run: Iterable[Any]) -> Iterator[Any]:
        return chain.from_iterable(map(repeat, by_run, (run.events for run in self._runs)))

    def _or_zeros(self, column: Iterable[int]) -> list[int]:
        return list(column) or [0] * self._count

    def add(
        self,
        body: bytes,
        fields: Mapping[str, Any] | None = None,
        *,
        key: bytes | None = None,
        origin: Origin = _NO_ORIGIN,
    ) -> "Event":
        """Append an event whose time is now, to a batch that you have made: in a source, or in a test."""
        return self._append(body, key, time.time_ns(), origin, dict(fields or {}), 0)

    def _append(
        self, body: bytes, key: bytes | None, ns: int, origin: Origin, fields: dict[str, Any], flags: int
    ) -> "Event":
        self.bodies.append(body)
        self.keys.append(key)
        self.times.append(ns)
        self.origins.append(origin)
        self.fields.append(fields)
        self._flags.append(flags)
        self._count += 1
        return Event(self, self._count - 1)

    def _kept(self) -> list[int]:
        return [i for i in range(self._count) if i not in self._dropped and i not in self.rejected]

    def _encode(self) -> pb.Batch:
        """Encode the events that were neither dropped nor rejected."""
        kept, now = self._kept(), time.time_ns()
        bodies, keys = [self.bodies[i] for i in kept], [self.keys[i] for i in kept]
        origins, fields = [self.origins[i] for i in kept], [self.fields[i] for i in kept]
        return pb.Batch(
            bodies=b"".join(bodies),
            body_sizes=map(len, bodies),
            keys=b"".join(filter(None, keys)),
            key_sizes=[0 if key is None else len(key) + 1 for key in keys],
            runs=[
                pb.Run(events=len(list(run)), log=_fields.to_bytes(log), stream=_fields.to_bytes(stream), read_time=now)
                for (log, stream), run in groupby(origins, lambda origin: origin[:2])
            ],
            times=[_wrap(_clamp(self.times[i]) - now) for i in kept],
            gaps=[o.start - before.end for before, o in zip([_NO_ORIGIN, *origins], origins, strict=False)],
            lengths=[o.end - o.start for o in origins],
            flags=bytes(self._flags[i] for i in kept),
            field_counts=map(len, fields),
            fields=_fields.encode(chain.from_iterable(fields), chain.from_iterable(f.values() for f in fields)),
        )


def _clamp(ns: int) -> int:
    return max(-(2**63), min(ns, 2**63 - 1))


def _wrap(ns: int) -> int:
    """Overflow as 64 bits do, which the differences between times rely on."""
    return (ns + 2**63) % 2**64 - 2**63


class Event:
    """One event of a batch."""

    __slots__ = ("_batch", "index")

    def __init__(self, batch: Batch, index: int) -> None:
        self._batch = batch
        self.index = index

    @property
    def body(self) -> bytes:
        """For a log file, a line without its ending."""
        return self._batch.bodies[self.index]

    @body.setter
    def body(self, body: bytes) -> None:
        self._batch.bodies[self.index] = body
        self._batch._flags[self.index] &= ~_ROW

    @property
    def text(self) -> str:
        """The body, with U+FFFD for what is not UTF-8."""
        return self.body.decode("utf-8", "replace")

    @property
    def key(self) -> bytes | None:
        return self._batch.keys[self.index]

    @key.setter
    def key(self, key: bytes | None) -> None:
        self._batch.keys[self.index] = key

    @property
    def time(self) -> datetime:
        return _fields.time_of(self._batch.times[self.index])

    @time.setter
    def time(self, time: datetime) -> None:
        self._batch.times[self.index] = _fields.nanoseconds(time)

    @property
    def fields(self) -> dict[str, Any]:
        """Values are None, bool, int, float, datetime, str, list or dict."""
        return self._batch.fields[self.index]

    @property
    def origin(self) -> Origin:
        return self._batch.origins[self.index]

    @property
    def parsed(self) -> bool:
        """Whether the fields stand for the body."""
        return bool(self._batch._flags[self.index] & _PARSED)

    @parsed.setter
    def parsed(self, parsed: bool) -> None:
        flags = self._batch._flags
        flags[self.index] = flags[self.index] & ~_PARSED | (_PARSED if parsed else 0)

    def reject(self, reason: object) -> None:
        """Say that this event can never be handled. The component's on_error applies to it."""
        self._batch.rejected.setdefault(self.index, str(reason))

    def drop(self) -> None:
        """In a processor or a bolt, discard the event on purpose."""
        self._batch._dropped.add(self.index)
