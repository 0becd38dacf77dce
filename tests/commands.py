import json
import shutil
from dataclasses import dataclass

import pytest

from local_agents.cli.main import main
from local_agents.market.store.market_store import MarketStore
from local_agents.tracking.store import Experiment
from tests.conftest import LIBRARY
from tests.scripted import WordCounter


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture(scope="session")
def prepared_home(tmp_path_factory, planted):
    """Made once and copied, because creating an MLflow store takes seconds."""
    home = tmp_path_factory.mktemp("home")
    MarketStore(home / "data" / "market.sqlite").replace_simulation(planted)
    Experiment(home / "mlruns", "Default")
    return home


@pytest.fixture
def home(prepared_home, tmp_path, monkeypatch):
    home = shutil.copytree(prepared_home, tmp_path / "my home? 100%25")
    monkeypatch.setenv("LOCAL_AGENTS_HOME", str(home))
    monkeypatch.setenv("LOCAL_AGENTS_MODELS", str(LIBRARY.folder))
    monkeypatch.setenv("LOCAL_AGENTS_DEVICE", "cpu")
    monkeypatch.chdir(home)
    return home


@pytest.fixture
def use_model(monkeypatch):
    def use(kind):
        monkeypatch.setattr("local_agents.llm.pool.Engine", lambda weights, *_: kind(weights.name))

    return use


@pytest.fixture
def cli(home, capsys, use_model):
    """Runs a command line in this process, with scripted models."""
    use_model(WordCounter)

    def run(line, *more):
        try:
            status = main([*line.split(), *map(str, more)])
        except SystemExit as stop:
            status = stop.code
        return Ran(status, *capsys.readouterr())

    return run
