"""The classes that a plugin derives from."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from ._batch import _PARSED, _ROW, Batch, Event, Origin
from ._fields import nanoseconds
from ._intake import Intake

S = TypeVar("S")


class Fatal(Exception):
    """An error that no retry can mend. It ends the daemon, with nothing lost."""


@dataclass(frozen=True)
class Env:
    """What Millrace gives a component to work with."""

    #: The component's name in the configuration, and this machine's.
    name: str = ""
    host: str = ""
    #: A folder for this component alone, which it creates if it needs it. A topology has none.
    data_dir: Path | None = None
    #: The daemon is to handle what is there now, and exit.
    once: bool = False


_NO_ENV = Env()


class Component(ABC, Generic[S]):
    """S is the dataclass of its settings. The first line of its docstring is its summary."""

    def __init__(self, settings: S, env: Env = _NO_ENV) -> None:
        self.settings = settings
        self.env = env

    def validate(self) -> Iterable[tuple[str, str]]:
        """Yield a setting's name and a message for each mistake. It runs without open, and uses no network."""
        return ()

    def open(self) -> None:
        """Get what the component needs, such as a connection."""
        return

    def close(self) -> None:
        """Free what open got. It is not called if open failed, or if the daemon is killed."""
        return


class Sink(Component[S]):
    @abstractmethod
    def write(self, batch: Batch) -> None:
        """Return once all events that were not rejected are durable. After an exception the batch comes again."""


class Processor(Component[S]):
    #: It hides secrets, so an event that it rejects is not passed on by default.
    masks: ClassVar[bool] = False

    @abstractmethod
    def process(self, batch: Batch) -> None:
        """Edit, drop or reject events. After an exception the batch comes again, unedited."""


class Emitter:
    """Takes what a bolt emits during one call."""

    def __init__(self, streams: Iterable[str], now: datetime, final: bool = False) -> None:
        #: The time of day, which `millrace test` can control.
        self.now = now
        #: This tick ends a run with --once.
        self.final = final
        #: What has been emitted, by stream. The default stream's name is empty.
        self.batches = {stream: Batch() for stream in ("", *streams)}

    def emit(self, event: Event, stream: str = "") -> Event:
        """Put a copy of an event on a stream, and return the copy, which may be edited."""
        batch, i = event._batch, event.index
        fields = {k: deepcopy(v) if isinstance(v, (list, dict)) else v for k, v in event.fields.items()}
        return self._stream(stream)._append(
            event.body, event.key, batch.times[i], event.origin, fields, batch._flags[i]
        )

    def row(self, fields: Mapping[str, Any], stream: str = "") -> Event:
        """Put a new event on a stream, whose body is its fields as JSON."""
        return self._stream(stream)._append(b"", None, nanoseconds(self.now), Origin(), dict(fields), _PARSED | _ROW)

    def _stream(self, name: str) -> Batch:
        if name not in self.batches:
            raise Fatal(f"the bolt has no stream {name!r}: add it to its streams")
        return self.batches[name]


class Bolt(Component[S]):
    #: Its streams besides the default one.
    streams: ClassVar[tuple[str, ...]] = ()
    #: Its output is rows.
    rows: ClassVar[bool] = False
    #: The default of the setting tick.
    tick_every: ClassVar[timedelta] = timedelta()
    #: It remembers keys in memory, so the fields grouping must keep each key with one worker.
    pinned: ClassVar[bool] = False

    @abstractmethod
    def process(self, batch: Batch, out: Emitter) -> None:
        """Handle a batch. Only what is emitted goes on."""

    def tick(self, out: Emitter) -> None:
        """Handle the passing of time."""


class Source(Component[S]):
    #: It reads on from its saved positions.
    resumes: ClassVar[bool] = False

    @abstractmethod
    def run(self, intake: Intake) -> None:
        """Read until intake.stopping is set, or with env.once to the present end. An exception ends the daemon."""
