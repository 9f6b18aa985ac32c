"""The three calls of the protocol."""

import dataclasses
import json
import logging
import threading
from collections.abc import Iterable, Iterator
from datetime import timedelta
from queue import SimpleQueue
from typing import Any, get_args

import grpc

from . import _settings
from . import plugin_pb2 as pb
from ._components import Bolt, Component, Env, Processor, Sink, Source
from ._run import Run, printable

_KINDS = {Sink: pb.KIND_SINK, Processor: pb.KIND_PROCESSOR, Bolt: pb.KIND_BOLT, Source: pb.KIND_SOURCE}


@dataclasses.dataclass
class _NoSettings:
    pass


def _settings_of(cls: type) -> Any:
    bases = (base for parent in cls.__mro__ for base in vars(parent).get("__orig_bases__", ()))
    for arg in (arg for base in bases for arg in get_args(base)):
        if dataclasses.is_dataclass(arg):
            return arg
        if isinstance(arg, type) and arg is not type(None):
            raise TypeError(f"{arg.__name__} holds the settings of {cls.__name__}, so mark it with @dataclass")
    return _NoSettings


class Service:
    def __init__(self, classes: Iterable[type[Component[Any]]]) -> None:
        self._classes: dict[pb.Kind, type[Component[Any]]] = {}
        self._description = pb.DescribeResponse()
        for cls in classes:
            kind = next((kind for base, kind in _KINDS.items() if base in getattr(cls, "__mro__", ())), None)
            if not kind or kind in self._classes:
                raise TypeError(f"serve takes one subclass each of Sink, Processor, Bolt and Source, but got {cls!r}")
            self._classes[kind] = cls
            summary = (cls.__doc__ or "").strip().partition("\n")[0]
            settings = _settings.describe(_settings_of(cls))
            self._description.components.append(pb.Component(kind=kind, summary=summary, settings=settings))

    def _make(self, kind: pb.Kind, settings: str, env: Env) -> Component[Any]:
        cls = self._classes[kind]
        return cls(_settings.load(_settings_of(cls), json.loads(settings or "{}")), env)

    def describe(self, _request: pb.DescribeRequest, _context: object = None) -> pb.DescribeResponse:
        return self._description

    def check(self, request: pb.CheckRequest, _context: object = None) -> pb.CheckResponse:
        try:
            component = self._make(request.kind, request.settings, Env())
            problems = list(component.validate() or ())
        except _settings.Invalid as error:
            return pb.CheckResponse(problems=[pb.Problem(setting=error.args[0], message=error.args[1])])
        except Exception as error:
            return pb.CheckResponse(problems=[pb.Problem(message=printable(f"{type(error).__name__}: {error}"))])
        response = pb.CheckResponse(problems=[pb.Problem(setting=name, message=text) for name, text in problems])
        match component:
            case Processor():
                response.masks = component.masks
            case Source():
                response.source.resumes = component.resumes
            case Bolt():
                response.bolt.streams.extend(component.streams)
                response.bolt.rows, response.bolt.pinned = component.rows, component.pinned
                response.bolt.tick = component.tick_every // timedelta(microseconds=1) * 1000
        return response

    def run(self, requests: Iterator[pb.Request], _context: object = None) -> Iterator[pb.Response]:
        # A source responds from a thread of its own, so responses go through a queue.
        responses: SimpleQueue[pb.Response | None] = SimpleQueue()

        def work() -> None:
            try:
                Run(self._make, responses.put).serve(requests)
            except grpc.RpcError:
                pass  # Millrace has hung up
            except Exception:
                logging.exception("the plugin has failed to close")
            finally:
                responses.put(None)

        threading.Thread(target=work, daemon=True).start()
        return iter(responses.get, None)

    def handler(self) -> grpc.GenericRpcHandler:
        unary, stream = grpc.unary_unary_rpc_method_handler, grpc.stream_stream_rpc_method_handler
        methods: dict[str, grpc.RpcMethodHandler[Any, Any]] = {
            "Describe": unary(self.describe, pb.DescribeRequest.FromString, pb.DescribeResponse.SerializeToString),
            "Check": unary(self.check, pb.CheckRequest.FromString, pb.CheckResponse.SerializeToString),
            "Run": stream(self.run, pb.Request.FromString, pb.Response.SerializeToString),
        }
        return grpc.method_handlers_generic_handler("millrace.plugin.v1.Plugin", methods)
