"""Real servers on loopback, each with one GGUF file under the name `tiny`."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import requests
from joblib import cpu_count

PROGRAMS = ("llama-server", "ollama")


def program(name):
    """Where `.ci/run` installs it, or on PATH. The two cannot share a folder, as their libraries clash."""
    return shutil.which(name, path=Path(sys.prefix, "servers", name, "bin")) or shutil.which(name)


@contextmanager
def serving(name, gguf, folder, context=8192):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address, threads = f"http://127.0.0.1:{port}", cpu_count(only_physical_cores=True)
    environment = os.environ | {"HOME": str(folder), "OLLAMA_HOST": address, "OLLAMA_NO_CLOUD": "1"}
    environment |= {"OLLAMA_MODELS": str(folder / "ollama"), "MKL_NUM_THREADS": str(threads)}
    options = (
        f"--alias tiny --port {port} -t {threads} -np 4 --kv-unified -c {context} --offline --cache-ram 0"
    )
    command = [program(name), *(["serve"] if name == "ollama" else ["-m", gguf, *options.split()])]
    with (folder / f"{name}.log").open("w") as log:
        server = subprocess.Popen(command, env=environment, stdout=log, stderr=log, start_new_session=True)
    try:
        _await(address, server, Path(log.name))
        if name == "ollama":
            (folder / "Modelfile").write_text(f"FROM {gguf}\nPARAMETER num_thread {threads}\n")
            create = [program(name), "create", "tiny", "-f", folder / "Modelfile"]
            subprocess.run(create, env=environment, check=True, capture_output=True)
        yield address
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def _await(address, server, log):
    while server.poll() is None:
        with suppress(requests.ConnectionError):
            if requests.get(f"{address}/v1/models", timeout=30).ok:
                return
        time.sleep(0.1)
    raise RuntimeError(log.read_text())
