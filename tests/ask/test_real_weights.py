import json
import shutil

import numpy as np

from local_agents.ask.router import READING
from local_agents.cli.main import main
from local_agents.llm.backends.llama_cpp.engine import Engine
from local_agents.llm.model import Score
from local_agents.llm.model_files.profiles import CPU
from local_agents.tracking.connection import Connection
from tests.conftest import LIBRARY
from tests.scripted import client_of, results


def test_the_stored_anchor_scores_are_the_models_own(quick_engine):
    deep = Engine(LIBRARY.resolve(CPU.deep), CPU)
    stored = [client_of(engine).stored_scores(READING) for engine in (quick_engine, deep)]
    assert all(stored), "run `python -m scripts.score_anchors`"
    lead = READING.lead.replace("{text}", READING.anchors[-1][0])
    (reply,) = results(quick_engine, [Score(READING.prompt, lead, READING.words)])
    # Processors round differently, so they need only be nearer than any other anchor's.
    distances = np.linalg.norm(np.array(stored[0]) - reply.log_probabilities, axis=1)
    assert distances.argmin() == len(READING.anchors) - 1


def test_the_command_answers_and_leaves_a_trace(store, tmp_path, monkeypatch, capsys):
    shutil.copytree(store.path.parent, tmp_path / "data")
    places = {"HOME": str(tmp_path), "MODELS": str(LIBRARY.folder), "DEVICE": "cpu"}
    for name, value in places.items():
        monkeypatch.setenv(f"LOCAL_AGENTS_{name}", value)
    assert main(["ask", "Why did Amazon drop this week?", "--as-of", "2024-02-02", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["route"], printed["premise"]) == ("both", False)
    assert printed["tools"][0]["arguments"] == {"ticker": "AMZN", "start": "2024-01-29", "end": "2024-02-02"}
    assert printed["tools"][0]["result"]["change_percent"] == 10

    client = Connection(tmp_path / "mlruns").client
    (trace,) = client.search_traces(locations=[client.get_experiment_by_name("questions").experiment_id])
    spans = {span.name: span for span in trace.data.spans}
    assert "".join(spans["ask"].outputs["answer"]) == printed["answer"]
    assert spans["period_statistics"].parent_id == spans["quant agent"].span_id
    assert spans["search_news"].parent_id == spans["news agent"].span_id
    assert spans["news agent"].start_time_ns < spans["quant agent"].end_time_ns
