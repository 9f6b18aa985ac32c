import random
import re
from datetime import datetime, timezone
from pathlib import Path

import pytest
from google.protobuf import text_format

from millrace_plugin import Batch, Origin, nanoseconds
from millrace_plugin import plugin_pb2 as pb
from millrace_plugin._fields import time_of


def test_the_example_in_the_docs_means_what_they_say():
    page = (Path(__file__).parents[3] / "docs" / "plugin-protocol.md").read_text()
    batch = Batch(text_format.Parse(re.search(r"```textproto\n(.*?)```", page, re.S)[1], pb.Batch()))
    assert [(e.body, e.key, e.time.isoformat(), e.origin, e.fields, e.parsed) for e in batch] == [
        (b"GET /", None, "2026-01-05T10:00:00+00:00", ("web1:/a.log", "f1", 100, 106), {"host": "web1"}, False),
        (
            b"n=7 u=al",
            b"al",
            "2026-01-05T09:59:58+00:00",
            ("web1:/a.log", "f1", 110, 119),
            {"host": "web1", "n": 7, "u": "al", "tags": [True]},
            True,
        ),
    ]


def test_columns_that_are_left_out_have_their_defaults():
    before = datetime.now(timezone.utc)
    first, second = Batch(pb.Batch(bodies=b"ab", body_sizes=[2, 0]))
    assert (first.body, second.body) == (b"ab", b"")
    assert (second.key, second.fields, second.origin, second.parsed) == (None, {}, Origin(), False)
    assert first.time >= before


def test_events_do_not_share_the_fields_of_their_run():
    shared = pb.Fields(names=[b"tags"], name_indexes=[0], kinds=b"\6", nested=[pb.Fields()])
    batch = Batch(pb.Batch(body_sizes=[0, 0], runs=[pb.Run(events=2, fields=shared)]))
    batch[0].fields["tags"].append(1)
    assert batch[1].fields == {"tags": []}


def some_value(rng, depth):
    number = rng.choice([0, -(2**63), 2**63 - 1, rng.getrandbits(62)])
    text = rng.choice([b"", b"plain", "é😀".encode(), rng.randbytes(5)]).decode("utf-8", "surrogateescape")
    choices = [None, True, False, number, rng.random(), time_of(number), text]
    if depth and rng.random() < 0.3:
        items = [some_value(rng, depth - 1) for _ in range(rng.randrange(4))]
        return rng.choice([items, {f"{text}{i}": item for i, item in enumerate(items)}])
    return rng.choice(choices)


@pytest.mark.parametrize("seed", range(50))
def test_any_batch_survives_the_wire(seed):
    rng, sent = random.Random(seed), Batch()
    for _ in range(rng.randrange(20)):
        fields = {name: some_value(rng, 3) for name in rng.sample("abcdé", rng.randrange(5))}
        origin = Origin("log", rng.choice("st"), rng.randrange(99), rng.randrange(99))
        event = sent.add(rng.randbytes(rng.randrange(9)), fields, key=rng.choice([None, b"", b"k"]), origin=origin)
        event.time = time_of(rng.choice([0, -(2**63), 2**63 - 1, rng.getrandbits(62)]))
        event.parsed = rng.random() < 0.5

    def content(batch):
        exact = [nanoseconds(v) for e in batch for v in (e.time, *e.fields.values()) if isinstance(v, datetime)]
        return exact, [(e.body, e.key, e.origin, repr(e.fields), e.parsed) for e in batch]

    assert content(Batch(pb.Batch.FromString(sent._encode().SerializeToString()))) == content(sent)
