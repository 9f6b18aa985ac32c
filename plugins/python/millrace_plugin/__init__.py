"""Write sinks, processors, bolts and sources for Millrace in Python."""

from ._batch import Batch, Event, Origin
from ._components import Bolt, Emitter, Env, Fatal, Processor, Sink, Source
from ._fields import nanoseconds
from ._intake import Intake
from ._serve import serve
from ._settings import Secret, Size

__all__ = [
    "Batch",
    "Bolt",
    "Emitter",
    "Env",
    "Event",
    "Fatal",
    "Intake",
    "Origin",
    "Processor",
    "Secret",
    "Sink",
    "Size",
    "Source",
    "nanoseconds",
    "serve",
]
