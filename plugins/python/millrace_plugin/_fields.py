"""Field values, and their form on the wire."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta, timezone
from itertools import accumulate, pairwise
from typing import Any

from . import plugin_pb2 as pb

NULL, BOOL, INT, FLOAT, TIME, STRING, LIST, OBJECT = range(8)


class _Time(datetime):
    """A time that remembers its nanoseconds, so that a plugin passes it on unchanged."""

    ns: int

    def __deepcopy__(self, _memo: object) -> "_Time":
        return self


_EPOCH = _Time(1970, 1, 1, tzinfo=timezone.utc)
_MICROSECOND = timedelta(microseconds=1)


def time_of(ns: int) -> datetime:
    time = _EPOCH + timedelta(microseconds=ns // 1000)
    time.ns = ns
    return time


def nanoseconds(time: datetime) -> int:
    """Return the nanoseconds since 1970. For a time that came from Millrace, they are not rounded."""
    exact: int | None = getattr(time, "ns", None)
    if exact is not None:
        return exact
    if time.tzinfo is None:
        raise ValueError(f"the time {time} has no zone: give it one, such as timezone.utc")
    return (time - _EPOCH) // _MICROSECOND * 1000


# Strings need not be UTF-8, and with surrogateescape they come back byte for byte.
def to_text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def to_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def bounds(sizes: Iterable[int]) -> Iterable[tuple[int, int]]:
    """Return the start and end of each of several things that follow one another."""
    return pairwise(accumulate(sizes, initial=0))


def names(fields: pb.Fields) -> list[str]:
    known = [to_text(name) for name in fields.names]
    return [known[i] for i in fields.name_indexes]


def values(fields: pb.Fields) -> list[Any]:
    data = fields.texts
    if data.isascii():
        text = data.decode()
        texts = [text[start:end] for start, end in bounds(fields.text_sizes)]
    else:
        texts = [to_text(data[start:end]) for start, end in bounds(fields.text_sizes)]
    numbers, nested = iter(fields.numbers), iter(fields.nested)
    take: list[Callable[[], Any]] = [
        lambda: None,
        map(bool, numbers).__next__,
        numbers.__next__,
        iter(fields.floats).__next__,
        map(time_of, numbers).__next__,
        iter(texts).__next__,
        map(values, nested).__next__,
        map(members, nested).__next__,
    ]
    return [take[kind]() for kind in fields.kinds]


def members(fields: pb.Fields) -> dict[str, Any]:
    return dict(zip(names(fields), values(fields), strict=True))


def encode(keys: Iterable[str], items: Iterable[Any]) -> pb.Fields:
    """Encode values with their names. A list's items have none."""
    indexes: dict[str, int] = {}
    name_indexes = [indexes.setdefault(key, len(indexes)) for key in keys]
    kinds = bytearray()
    numbers: list[int] = []
    floats: list[float] = []
    texts: list[bytes] = []
    nested: list[pb.Fields] = []
    for value in items:
        if isinstance(value, (str, bytes)):
            kinds.append(STRING)
            texts.append(to_bytes(value) if isinstance(value, str) else value)
        elif isinstance(value, int):
            kinds.append(BOOL if isinstance(value, bool) else INT)
            numbers.append(int(value))
        elif isinstance(value, float):
            kinds.append(FLOAT)
            floats.append(value)
        elif value is None:
            kinds.append(NULL)
        elif isinstance(value, datetime):
            kinds.append(TIME)
            numbers.append(nanoseconds(value))
        elif isinstance(value, dict):
            kinds.append(OBJECT)
            nested.append(encode(value, value.values()))
        elif isinstance(value, Sequence):
            kinds.append(LIST)
            nested.append(encode((), value))
        else:
            raise TypeError(f"a field cannot hold a {type(value).__name__}: make it a string, a number or a dict")
    return pb.Fields(
        names=[to_bytes(str(name)) for name in indexes],
        name_indexes=name_indexes,
        kinds=bytes(kinds),
        numbers=numbers,
        floats=floats,
        texts=b"".join(texts),
        text_sizes=map(len, texts),
        nested=nested,
    )
