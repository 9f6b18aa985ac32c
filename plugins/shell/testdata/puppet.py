"""A multilang bolt that does what its tuples say, and emits each one's text."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

Message = dict[str, Any]


def read() -> Any:
    line = sys.stdin.readline()
    if not line:
        sys.exit(0)
    sys.stdin.readline()
    return json.loads(line)


def send(**message: Any) -> None:
    print(json.dumps(message) + "\nend", flush=True)


def emit(value: Any, *anchors: str, **more: Any) -> None:
    send(command="emit", tuple=[value], anchors=anchors, need_task_ids=False, **more)


def applies(text: str) -> bool:
    """A text that ends in "once" is obeyed the first time only, by any process."""
    if not text.endswith("once"):
        return True
    seen = Path(text).exists()
    Path(text).touch()
    return not seen


def misbehave(action: str, tuple_id: str) -> None:
    if action == "exit":
        sys.exit("going down")
    elif action == "hang":
        time.sleep(3600)
    elif action == "print":
        print("a stray line")
    elif action == "stream":
        emit(1, tuple_id, stream="nowhere")
    elif action == "flood":
        while True:
            sys.stderr.write("x" * 65536)
    elif action == "spew":
        while True:
            emit("x" * 2**22, tuple_id)


def process(tup: Message) -> None:
    text = str(tup["tuple"][-1])
    action = text.split()[0] if applies(text) else ""
    answers = {"tuple": tup, "setup": setup, "env": dict(os.environ), "linger": os.getpid()}
    emit(answers.get(action, text), tup["id"])
    misbehave(action, tup["id"])
    if action == "fail":
        send(command="error", msg="Traceback\nValueError: no good\n")
        send(command="fail", id=tup["id"])
    elif action == "forget":
        late.append(tup["id"])
    else:
        send(command="ack", id=tup["id"])
    if action == "linger":
        while not Path("idle").exists():
            time.sleep(0.01)
        print("a stray line", flush=True)
    if action == "twice":
        send(command="ack", id=tup["id"])
        send(command="metrics", name="seen", params=1)


def flush() -> None:
    texts = [tup["tuple"][-1] for tup in held]
    emit(texts, *(tup["id"] for tup in held))
    if "wait" in texts:
        Path("waiting").touch()
        while Path("waiting").exists():
            time.sleep(0.01)
    if "exit" in texts:
        for tup in held:
            send(command="fail", id=tup["id"])
        sys.exit(1)
    for tup, text in zip(held, texts, strict=True):
        send(command="fail" if text == "fail" else "ack", id=tup["id"])
    held.clear()


mode = sys.argv[1]
held: list[Message] = []
late: list[str] = []
ticks = total = 0
setup = read()
send(command="log", msg="before the pid")
send(pid=os.getpid())
if Path("broken").exists():
    send(command="error", msg="no database")
    send(command="sync")
    sys.exit(1)
while True:
    tup = read()
    if tup["stream"] == "__heartbeat":
        send(command="sync")
    elif tup["stream"] == "__tick":
        ticks += 1
        if held:
            flush()
        if mode == "sum" and ticks % 3 == 0:
            emit(total, tup["id"])
        send(command="ack", id=tup["id"])
    elif mode == "batch":
        held.append(tup)
    elif mode == "sum":
        total += 1
        send(command="ack", id=tup["id"])
    else:
        while late:
            emit("too late", late[-1])
            send(command="ack", id=late.pop())
        process(tup)
