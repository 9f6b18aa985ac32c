from queue import SimpleQueue

import pytest

from millrace_plugin import Batch, Bolt, Fatal, Processor, Sink, Source
from millrace_plugin import plugin_pb2 as pb
from millrace_plugin._service import Service


def work(*bodies):
    return pb.Request(work=pb.Work(batch=pb.Batch(bodies=b"".join(bodies), body_sizes=map(len, bodies))))


def results(cls, kind, *requests):
    opening = pb.Request(open=pb.Open(kind=kind))
    return [response.result for response in Service([cls]).run(iter([opening, *requests]))]


def test_a_sink_rejects_single_events_and_writes_nothing_after_an_outage():
    seen = []

    class Out(Sink):
        def write(self, batch):
            if b"down" in batch.bodies:
                raise ConnectionError("refused")
            seen.extend(batch.bodies)
            batch[-1].reject("too \udcff")

        def close(self):
            seen.append("closed")

    _, first, second, third = results(Out, pb.KIND_SINK, work(b"a", b"b"), work(b"down"), work(b"c"))
    assert first == pb.Result(failures=[pb.Failure(index=1, reason="too \\udcff")])
    assert second == third == pb.Result(error="ConnectionError: refused", severity=pb.Result.SEVERITY_OUTAGE)
    assert seen == [b"a", b"b", "closed"]


def test_no_batch_is_confirmed_after_a_failed_open():
    class Out(Sink):
        def open(self):
            raise Fatal("no such table")

        def write(self, batch):
            pytest.fail("written")

    fatal = pb.Result(error="no such table", severity=pb.Result.SEVERITY_FATAL)
    assert results(Out, pb.KIND_SINK, work(b"a")) == [fatal, fatal]


def test_a_processor_edits_drops_rejects_and_goes_on_after_an_outage():
    class Edit(Processor):
        def process(self, batch):
            batch[0].drop()
            batch[1].reject("bad")
            batch[2].body = b"new"
            batch[2].fields["n"] = 1

    _, outage, result = results(Edit, pb.KIND_PROCESSOR, work(b"a"), work(b"a", b"b", b"c", b"d"))
    assert outage.error.startswith("IndexError")
    [output] = result.outputs
    assert [(e.body, e.fields) for e in Batch(output.batch)] == [(b"new", {"n": 1}), (b"d", {})]
    assert (list(output.sources), [f.index for f in result.failures]) == ([2, 3], [1])


def test_a_bolt_emits_on_streams_and_on_ticks():
    class Split(Bolt):
        streams = ("ticks",)

        def process(self, batch, out):
            for word in batch[0].body.split():
                out.emit(batch[0]).fields["word"] = word
            batch[1].drop()

        def tick(self, out):
            out.row({"final": out.final}, "ticks")

    _, split, tick = results(Split, pb.KIND_BOLT, work(b"a b", b""), pb.Request(tick=pb.Work(now=5, final=True)))
    assert (Batch(split.outputs[0].batch).fields, list(split.dropped)) == ([{"word": "a"}, {"word": "b"}], [1])
    [output] = tick.outputs
    assert (output.stream, Batch(output.batch).fields, Batch(output.batch).times) == ("ticks", [{"final": True}], [5])


def test_a_source_resumes_and_stays_four_batches_ahead_at_most():
    class Count(Source):
        def run(self, intake):
            n = int(intake.saved["n"])
            while not intake.stopping.is_set():
                n += 1
                batch = Batch()
                batch.add(b"%d" % n)
                intake.send(batch, {"n": b"%d" % n})

    requests = SimpleQueue()
    responses = Service([Count]).run(iter(requests.get, None))
    requests.put(pb.Request(open=pb.Open(kind=pb.KIND_SOURCE)))
    requests.put(pb.Request(start=pb.Positions(positions=[pb.Position(key="n", value=b"10")])))
    assert [next(responses).sent.batch.bodies for _ in range(6)] == [b"", b"", b"11", b"12", b"13", b"14"]
    requests.put(pb.Request(stop=pb.Stop()))
    requests.put(pb.Request(taken=pb.Empty()))
    rest = list(iter(responses.__next__, pb.Response(ended=pb.Result())))
    requests.put(None)
    assert [r.sent.positions[0].value for r in rest if r.HasField("sent")] in ([], [b"15"])
