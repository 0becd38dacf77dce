"""Serves the MLflow UI on loopback."""

import logging
import os
import socket
import sys
from pathlib import Path
from typing import NoReturn

from local_agents.errors import BadInputError
from local_agents.tracking.connection import Address
from local_agents.tracking.store import Experiment
from local_agents.tracking.study_views import study_paths
from local_agents.tracking.views import BACKTESTS, DECISIONS, STUDIES, view_path

_log = logging.getLogger(__name__)
HOST = "127.0.0.1"
_MOST_EARLIER = 3


def require_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise BadInputError(f"Port {port} cannot be used ({error}). Choose another with --port.") from error


def ways_in(folder: Path) -> dict[str, str]:
    """Paths in the UI, by what they show. The first is the latest study's trials, if there is a study."""
    experiments = {name: Experiment(folder, name) for name in (STUDIES, BACKTESTS, DECISIONS)}
    studies, paths = study_paths(experiments[STUDIES]), {}
    for each in studies[: 1 + _MOST_EARLIER]:
        paths[f"trials of {each.study}"] = each.trials
        if each is studies[0] and each.holdout:
            paths["its holdout and baselines"] = each.holdout
    return paths | {f"all {name}": view_path(each.id) for name, each in experiments.items()}


def serve(folder: Path, port: int) -> NoReturn:
    """Mends the store and shows the way in, then replaces this process, so that signals reach the server."""
    address = Address(folder)
    paths = ways_in(folder)
    _log.info(f"Starting MLflow on {address.shown} (Ctrl-C stops it). In some seconds, open:")
    for name, path in paths.items():
        _log.info(f"  {name:<{max(map(len, paths))}}  http://{HOST}:{port}{path}")
    command = [sys.executable, "-m", "mlflow", "server", "--no-serve-artifacts"]
    command += ["--host", HOST, "--port", str(port)]
    # MLflow's lifespan hook serves only its Assistant and jobs. It calls Docker, and turns Ctrl-C into a
    # traceback.
    command += ["--workers", "1", "--uvicorn-opts", "--log-level warning --lifespan off"]
    environment = os.environ | {
        "MLFLOW_BACKEND_STORE_URI": address.uri,  # on the command line, others could read its password
        "MLFLOW_DEFAULT_ARTIFACT_ROOT": str(address.artifacts),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # the job runner, unused here, takes gigabytes
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
    }
    os.execve(sys.executable, command, environment)
