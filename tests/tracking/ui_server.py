"""`local-agents ui` as a process of its own, on a free loopback port."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def started_ui(**options):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("local-agents"), "ui", "--port", str(port)]
    with subprocess.Popen(command, start_new_session=True, **options) as server:
        try:
            yield server, port
        finally:
            if server.poll() is None:
                os.killpg(server.pid, signal.SIGKILL)


def await_port(server, port):
    while True:
        assert server.poll() is None
        with socket.socket() as probe:
            if not probe.connect_ex(("127.0.0.1", port)):
                return
        time.sleep(0.2)
