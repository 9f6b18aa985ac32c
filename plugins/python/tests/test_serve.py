import json
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import grpc

from millrace_plugin import plugin_pb2 as pb

PLUGIN = """
import logging, threading
from millrace_plugin import Sink, serve
print("an import prints")

class Hangs(Sink):
    def write(self, batch):
        logging.warning("got %d bytes", len(batch[0].body))
        threading.Event().wait()

serve(Hangs)
"""
COMMAND = [sys.executable, "-c", PLUGIN]
PACKAGE = {"PYTHONPATH": str(Path(__file__).parents[1])}


def test_run_by_hand_it_says_what_it_is():
    done = subprocess.run(COMMAND, env=PACKAGE, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert "This is a Millrace plugin" in done.stderr


def test_it_takes_large_batches_logs_ignores_sigint_and_ends_with_its_input():
    with tempfile.TemporaryDirectory() as folder:
        env = {**PACKAGE, "MILLRACE_PLUGIN": "1", "PLUGIN_UNIX_SOCKET_DIR": folder}
        pipe = subprocess.PIPE
        with subprocess.Popen(COMMAND, env=env, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as plugin:
            *versions, path, protocol = plugin.stdout.readline().split("|")
            assert (versions, protocol) == (["1", "1", "unix"], "grpc\n")
            plugin.send_signal(signal.SIGINT)
            large = pb.Batch(bodies=bytes(5 << 20), body_sizes=[5 << 20])
            requests = [pb.Request(open=pb.Open(kind=pb.KIND_SINK)), pb.Request(work=pb.Work(batch=large))]
            with grpc.insecure_channel("unix:" + path) as channel:
                run = channel.stream_stream("/millrace.plugin.v1.Plugin/Run", pb.Request.SerializeToString)
                call = run(iter(requests), timeout=60)
                next(call)
                logged = next(json.loads(line) for line in plugin.stderr if line.startswith("{"))
                assert logged == {"level": "warn", "message": "got 5242880 bytes"}
                plugin.stdin.close()
                assert plugin.wait(60) == 0
        assert not Path(path).exists()
