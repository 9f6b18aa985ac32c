"""The plugin's process: its start, its log and its end."""

import contextlib
import io
import json
import logging
import os
import signal
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NoReturn

import grpc

from ._components import Component
from ._service import Service

_VERSION = 1
_LEVELS = [(logging.ERROR, "error"), (logging.WARNING, "warn"), (logging.INFO, "info")]


class _JSONLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = next((name for least, name in _LEVELS if record.levelno >= least), "debug")
        return json.dumps({"level": level, "message": super().format(record)})


def serve(*components: type[Component[Any]]) -> NoReturn:
    """Be a plugin with these components, of which there is one of each kind at most."""
    service = Service(components)
    if os.environ.get("MILLRACE_PLUGIN") != "1":
        sys.exit("This is a Millrace plugin. Name its path as a type in a configuration, and Millrace runs it.")
    # Ctrl-C reaches the whole process group, and Millrace still has batches to finish then.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    handler = logging.StreamHandler()
    handler.setFormatter(_JSONLines())
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.captureWarnings(True)

    folder = os.environ.get("PLUGIN_UNIX_SOCKET_DIR") or tempfile.mkdtemp()
    path = os.path.join(folder, f"plugin{os.getpid()}")
    server = grpc.server(ThreadPoolExecutor(4), [service.handler()], options=[("grpc.max_receive_message_length", -1)])
    server.add_insecure_port("unix:" + path)
    server.start()
    # This passes sys.stdout's buffer, so it is the first line even if an import has printed something.
    os.write(1, os.fsencode(f"1|{_VERSION}|unix|{path}|grpc\n"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)

    try:
        while os.read(0, 4096):
            pass
        with contextlib.suppress(OSError):
            os.unlink(path)
    finally:
        os._exit(0)  # sys.exit would wait for a thread that hangs in the component
