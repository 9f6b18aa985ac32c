"""The life of one component: requests in, responses out."""

import logging
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from . import _fields
from . import plugin_pb2 as pb
from ._batch import Batch
from ._components import Bolt, Component, Emitter, Env, Fatal, Processor, Sink, Source
from ._intake import Intake

_log = logging.getLogger("millrace_plugin")

#: Makes a component of a kind, with its settings as JSON.
Factory = Callable[[pb.Kind, str, Env], Component[Any]]


def printable(text: str) -> str:
    """Make text fit for a protobuf string, which must be UTF-8."""
    return text.encode("utf-8", "backslashreplace").decode()


class Run:
    def __init__(self, factory: Factory, respond: Callable[[pb.Response], None]) -> None:
        self._factory = factory
        self._respond = respond
        self._component: Component[Any] | None = None
        self._failure: pb.Result | None = None
        self._source: tuple[Intake, threading.Thread] | None = None

    def serve(self, requests: Iterable[pb.Request]) -> None:
        try:
            for request in requests:
                self._respond(pb.Response(result=self._answer(request)))
                if request.HasField("start") and self._source:
                    self._source[1].start()
        finally:
            if self._source:
                self._source[0].stopping.set()
                self._source[1].join(3)
            if self._component:
                self._component.close()

    def _answer(self, request: pb.Request) -> pb.Result:
        if self._failure:
            return self._failure
        try:
            return self._handle(request)
        except Exception as error:
            result = _failed(error)
            # Batches that are already on their way must not overtake the one that has failed.
            if self._component is None or isinstance(self._component, Sink):
                self._failure = result
            return result

    def _handle(self, request: pb.Request) -> pb.Result:
        match request.WhichOneof("what"), self._component:
            case "open", None:
                self._open(request.open)
            case "work", Sink() as sink:
                batch = Batch(request.work.batch)
                sink.write(batch)
                return pb.Result(failures=_failures(batch))
            case "work", Processor() as processor:
                batch = Batch(request.work.batch)
                processor.process(batch)
                output = pb.Output(batch=batch._encode(), sources=batch._kept())
                return pb.Result(failures=_failures(batch), outputs=[output])
            case "work", Bolt() as bolt:
                batch, out = Batch(request.work.batch), _emitter(bolt, request.work)
                bolt.process(batch, out)
                dropped = sorted(batch._dropped - batch.rejected.keys())
                return pb.Result(failures=_failures(batch), outputs=_outputs(out), dropped=dropped)
            case "tick", Bolt() as bolt:
                out = _emitter(bolt, request.tick)
                bolt.tick(out)
                return pb.Result(outputs=_outputs(out))
            case "start", Source() as source:
                intake = Intake({p.key: p.value for p in request.start.positions}, self._respond)
                self._source = intake, threading.Thread(target=self._read, args=(source, intake), daemon=True)
            case "taken", _ if self._source:
                self._source[0]._room.release()
            case "stop", _ if self._source:
                self._source[0].stopping.set()
        return pb.Result()

    def _open(self, request: pb.Open) -> None:
        env = Env(request.name, request.host, Path(request.data_dir) if request.data_dir else None, request.once)
        component = self._factory(request.kind, request.settings, env)
        component.open()
        self._component = component

    def _read(self, source: Source[Any], intake: Intake) -> None:
        result = pb.Result()
        try:
            source.run(intake)
        except BaseException as error:  # sys.exit would end only this thread, and leave Millrace waiting
            result = _failed(error)
        self._respond(pb.Response(ended=result))


def _failed(error: BaseException) -> pb.Result:
    if isinstance(error, Fatal):
        return pb.Result(error=printable(str(error) or "Fatal"), severity=pb.Result.SEVERITY_FATAL)
    if not isinstance(error, OSError):  # anything else may be a bug, which its author must find
        _log.error("the plugin has raised an exception", exc_info=error)
    return pb.Result(error=printable(f"{type(error).__name__}: {error}"), severity=pb.Result.SEVERITY_OUTAGE)


def _failures(batch: Batch) -> list[pb.Failure]:
    return [pb.Failure(index=i, reason=printable(reason)) for i, reason in sorted(batch.rejected.items())]


def _emitter(bolt: Bolt[Any], work: pb.Work) -> Emitter:
    return Emitter(bolt.streams, _fields.time_of(work.now), work.final)


def _outputs(out: Emitter) -> list[pb.Output]:
    return [pb.Output(stream=stream, batch=batch._encode()) for stream, batch in out.batches.items() if batch]
