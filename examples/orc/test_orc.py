import fcntl
from datetime import datetime, timezone

import pytest
from pyarrow import orc

from millrace_plugin import Batch, Env, Origin
from orc import MAX_COLUMNS, Column, Orc, Settings

NOON = datetime(2026, 1, 5, 12, tzinfo=timezone.utc)


def batch_of(*rows, stream="s"):
    batch = Batch()
    for i, row in enumerate(rows):
        batch.add(b"line", row, origin=Origin("log", stream, i, i + 1)).parsed = True
    return batch


def write(folder, batch, *columns, **settings):
    sink = Orc(Settings(folder, list(columns), **settings), Env("out"))
    sink.open()
    sink.write(batch)
    return [orc.read_table(path) for path in folder.glob("*.orc")]


def test_columns_are_inferred_and_mixed_ones_become_strings(tmp_path):
    batch = batch_of({"n": 1, "x": 1, "ok": True, "at": NOON, "mix": 1, "no": None}, {"x": 0.5, "mix": {"a": [NOON]}})
    batch[1].parsed, batch[1].body = False, b"caf\xe9"
    [table] = write(tmp_path / "new" / "folder", batch)
    assert table.column("time").cast("int64").to_pylist() == batch.times
    assert table.drop_columns("time").to_pydict() == {
        "n": [1, None],
        "x": [1.0, 0.5],
        "ok": [True, None],
        "at": [NOON, None],
        "mix": ["1", '{"a": ["2026-01-05T12:00:00+00:00"]}'],
        "message": [None, "caf\ufffd"],
    }


@pytest.mark.parametrize(
    ("kind", "good", "stored", "bad"),
    [
        ("int", "7", 7, ["seven", 1.5, True, str(2**63), [1], float("inf"), float("nan"), NOON]),
        ("float", "0.5", 0.5, ["half", True, {}]),
        ("bool", "TRUE", True, ["yes", 1]),
        ("timestamp", "2026-01-05 13:00:00.0+01:00", NOON, ["2026-01-05T12:00:00", 5, "9999-01-01T00:00:00Z"]),
    ],
)
def test_a_value_that_does_not_fit_rejects_its_event_alone(tmp_path, kind, good, stored, bad):
    batch = batch_of(*({"a": {"b": value}} for value in [*bad, good, None]))
    [table] = write(tmp_path, batch, Column("a.b", kind))
    assert table.to_pydict() == {"a.b": [stored, None]}
    assert list(batch.rejected) == list(range(len(bad)))
    assert batch.rejected[0] == f"column \"a.b\": '{bad[0]}' is no {kind}"


def test_an_event_with_too_many_fields_is_rejected(tmp_path):
    batch = batch_of({f"f{i}": i for i in range(MAX_COLUMNS)}, {"n": 1})
    [table] = write(tmp_path, batch)
    assert (table.column_names, list(batch.rejected)) == (["time", "n"], [0])


def test_a_batch_of_rejected_events_makes_no_file(tmp_path):
    assert write(tmp_path, batch_of({"n": "x"}), Column("n", "int")) == []


def test_only_a_replay_shares_a_file(tmp_path):
    for batch, files in [
        (batch_of({"n": 1}), 1),
        (batch_of({"n": 1}), 1),
        (batch_of({"n": 2}), 2),
        (batch_of({"n": 1}, stream="other"), 3),
        (batch_of({"n": 1}, stream=""), 4),
        (batch_of({"n": 1}, stream=""), 5),
    ]:
        assert len(write(tmp_path, batch)) == files


def test_what_a_dead_writer_left_is_removed(tmp_path):
    (tmp_path / ".out-dead.orc.tmp").touch()
    with (tmp_path / ".out-live.orc.tmp").open("wb") as live:
        fcntl.flock(live, fcntl.LOCK_EX)
        write(tmp_path, batch_of({}))
    assert [path.name for path in tmp_path.glob(".*")] == [".out-live.orc.tmp"]


@pytest.mark.parametrize("codec", ["zstd", "snappy", "zlib", "lz4", "uncompressed"])
def test_files_have_the_codec(tmp_path, codec):
    write(tmp_path, batch_of({}), compression=codec)
    assert orc.ORCFile(next(tmp_path.iterdir())).compression == codec.upper()
