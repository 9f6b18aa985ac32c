"""A Millrace sink that writes ORC files. agent.yaml shows how to run it."""

import fcntl
import glob
import hashlib
import json
import os
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Annotated, Any, Literal

import pyarrow as pa
from pyarrow import orc

from millrace_plugin import Batch, Sink, nanoseconds, serve

Type = Literal["string", "int", "float", "bool", "timestamp"]
MAX_COLUMNS = 1000


@dataclass
class Column:
    name: Annotated[str, "The column's name, and its field's. a.b is a member of a; time and message are the event's."]
    type: Annotated[Type, "What it holds. A list or an object goes into a string as JSON."] = "string"


@dataclass
class Settings:
    folder: Annotated[Path, "Where the files go. It is created if it is missing."]
    columns: Annotated[list[Column], "Without these, each file has those of its events."] = field(default_factory=list)
    compression: Annotated[Literal["zstd", "snappy", "zlib", "lz4", "uncompressed"], "The files' codec."] = "zstd"


class Orc(Sink[Settings]):
    """Writes each batch as one ORC file."""

    def validate(self) -> Iterator[tuple[str, str]]:
        seen = set()
        for i, column in enumerate(self.settings.columns):
            if not column.name:
                yield f"columns[{i}].name", "a column needs a name"
            elif column.name.lower() in seen:
                yield f"columns[{i}].name", f'there is a column "{column.name}" already, and readers ignore case'
            seen.add(column.name.lower())

    def open(self) -> None:
        folder = self.settings.folder
        missing = [path for path in (folder, *folder.parents) if not path.exists()]
        folder.mkdir(parents=True, exist_ok=True)
        for path in missing:
            sync_folder(path.parent)
        # A writer holds its file's lock, so a file without one is from a process that has died.
        for path in folder.glob(f".{glob.escape(self.env.name)}-*.orc.tmp"):
            with suppress(BlockingIOError, FileNotFoundError), path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                path.unlink()

    def write(self, batch: Batch) -> None:
        folder = self.settings.folder
        path = folder / f"{self.env.name}-{identify(batch)}.orc"
        table = tabulate(batch, self.settings.columns)
        if not table.num_rows:
            return
        hidden = folder / f".{self.env.name}-{uuid.uuid4().hex}.orc.tmp"
        try:
            with hidden.open("xb") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                orc.write_table(table, file, compression=self.settings.compression)
                file.flush()
                os.fsync(file.fileno())
                hidden.rename(path)
        finally:
            hidden.unlink(missing_ok=True)
        sync_folder(folder)


def sync_folder(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def identify(batch: Batch) -> str:
    """Return a name that a replay of the batch has too, and that sorts a stream's files in order."""
    if not all(origin.stream for origin in batch.origins):
        return uuid.uuid4().hex
    first = batch.origins[0]
    stream = hashlib.sha256(ascii(first.stream).encode()).hexdigest()[:8]
    # A bolt can make several events of one, all with its origin, so the content counts too.
    whole = hashlib.sha256(ascii([list(map(tuple, batch.origins)), batch.bodies, batch.fields]).encode())
    return f"{stream}-{first.start:016d}-{whole.hexdigest()[:24]}"


def tabulate(batch: Batch, declared: list[Column]) -> Any:
    """Return a table of the events that fit, and reject the others."""
    # As in Millrace's JSON, a field wins over the event's own time, and the body is there unless it was parsed.
    rows = [{"time": Instant(ns), **fields} for ns, fields in zip(batch.times, batch.fields, strict=True)]
    wants_message = any(column.name == "message" for column in declared)
    for row, event in zip(rows, batch, strict=True):
        if not event.parsed:
            row["body" if "message" in row else "message"] = event.text
        elif wants_message:
            row.setdefault("message", event.text)

    columns = declared or infer(rows, batch)
    cells = [convert(column, rows, batch, nested=bool(declared) and "." in column.name) for column in columns]
    if batch.rejected:
        cells = [[cell for i, cell in enumerate(column) if i not in batch.rejected] for column in cells]
    arrays = [pa.array(values, TYPES[column.type][0]) for column, values in zip(columns, cells, strict=True)]
    return pa.table(arrays, names=[as_string(column.name) for column in columns])


class Instant(int):
    """An event's own time in nanoseconds, which is much cheaper than a datetime."""


def infer(rows: list[dict[str, Any]], batch: Batch) -> list[Column]:
    names: dict[str, None] = {}
    for row, event in zip(rows, batch, strict=True):
        if row.keys() <= names.keys():
            continue
        if len(names.keys() | row.keys()) > MAX_COLUMNS:
            event.reject(f"its fields would give the file more than {MAX_COLUMNS} columns: declare the columns")
        else:
            names.update(dict.fromkeys(row))
    fitting: list[tuple[set[type], Type]] = [({bool}, "bool"), ({int}, "int"), ({int, float}, "float")]
    columns = []
    for name in names:
        kinds = {type(row.get(name)) for row in rows} - {type(None)}
        if not kinds:
            continue  # a guess could clash with the other files
        if all(issubclass(kind, (datetime, Instant)) for kind in kinds):
            columns.append(Column(name, "timestamp"))
        else:
            columns.append(Column(name, next((fit for allowed, fit in fitting if kinds <= allowed), "string")))
    return columns or [Column("time", "timestamp")]


def convert(column: Column, rows: list[dict[str, Any]], batch: Batch, nested: bool) -> list[Any]:
    name, cast = column.name, TYPES[column.type][1]
    cells: list[Any] = []
    for row in rows:
        value = member(row, name) if nested and name not in row else row.get(name)
        try:
            cells.append(None if value is None else cast(value))
        except (TypeError, ValueError, OverflowError):
            batch[len(cells)].reject(f'column "{name}": {as_string(value)[:60]!r} is no {column.type}')
            cells.append(None)
    return cells


def member(value: Any, path: str) -> Any:
    for step in path.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return value


def as_string(value: Any) -> str:
    if type(value) is Instant:
        value = datetime(1970, 1, 1, tzinfo=timezone.utc) + timedelta(microseconds=value // 1000)
    if isinstance(value, datetime):
        return value.isoformat()
    text = value if isinstance(value, str) else json.dumps(value, default=as_string, ensure_ascii=False)
    return text if text.isascii() else text.encode("utf-8", "surrogateescape").decode("utf-8", "replace")


def as_int(value: Any) -> int:
    number = int(value)
    if isinstance(value, bool) or (isinstance(value, float) and number != value) or not -(2**63) <= number < 2**63:
        raise ValueError
    return number


def as_float(value: Any) -> float:
    if isinstance(value, bool):
        raise TypeError
    return float(value)


def as_bool(value: Any) -> bool:
    return bool(["false", "true"].index(str(value).lower()))


RFC_3339 = re.compile(r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d)(?:[.,](\d+))?(Z|[+-]\d\d:\d\d)", re.IGNORECASE)


def as_timestamp(value: Any) -> int:
    if type(value) is Instant:
        return value
    if isinstance(value, datetime):
        return nanoseconds(value)
    if not (match := RFC_3339.fullmatch(value)):
        raise ValueError
    seconds, fraction, zone = match.groups("")
    whole = datetime.fromisoformat(seconds + zone.upper().replace("Z", "+00:00"))
    return as_int(nanoseconds(whole) + int(fraction[:9].ljust(9, "0")))


TYPES: dict[Type, tuple[Any, Callable[[Any], Any]]] = {
    "string": (pa.string(), as_string),
    "int": (pa.int64(), as_int),
    "float": (pa.float64(), as_float),
    "bool": (pa.bool_(), as_bool),
    "timestamp": (pa.timestamp("ns", "UTC"), as_timestamp),
}

if __name__ == "__main__":
    serve(Orc)
