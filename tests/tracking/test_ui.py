import os
import select
import signal
import socket
import subprocess

from tests.tracking.ui_server import await_port, started_ui


def test_the_ui_leaves_docker_alone_and_stops_quietly(home, tmp_path, monkeypatch):
    (tmp_path / "docker").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    with socket.create_server(("127.0.0.1", 0)) as docker:
        monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{docker.getsockname()[1]}")
        with started_ui(stderr=subprocess.PIPE, text=True) as (server, port):
            await_port(server, port)
            assert not select.select([docker], [], [], 0.2)[0]
            os.killpg(server.pid, signal.SIGINT)
            assert "Traceback" not in server.communicate(timeout=60)[1]
