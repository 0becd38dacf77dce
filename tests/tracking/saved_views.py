"""What a link of `ui` shows, worked out from the store as MLflow's page does."""

import json
import zlib
from base64 import b64decode
from urllib.parse import parse_qs

from local_agents.tracking.store import Experiment


def runs_shown(home, path):
    """The saved view of a path in the experiment `studies`, and the data of its runs, in order."""
    experiment = Experiment(home / "mlruns", "studies")
    (key,) = parse_qs(path.partition("?")[2])["viewStateShareKey"]
    state = json.loads(experiment.tags()[f"mlflow.sharedViewState.{key}"])["state"]
    view = json.loads(zlib.decompress(b64decode(state.removeprefix("deflate;"))))
    order = [f"{view['orderByKey']} DESC"]
    runs = experiment.connection.client.search_runs([experiment.id], view["searchFilter"], order_by=order)
    return view, [run.data for run in runs]
