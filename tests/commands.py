import json
import shutil
from dataclasses import dataclass

import pytest

from local_agents.cli.main import main
from local_agents.market.store.market_store import MarketStore
from local_agents.tracking.store import Experiment
from tests.conftest import LIBRARY
from tests.scripted import ScriptedOpener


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
def opener():
    return ScriptedOpener()


@pytest.fixture
def use_model(opener):
    def use(kind):
        opener.kind = kind

    return use


@pytest.fixture
def cli(home, capsys, opener):
    """Runs a command line in this process, by default with scripted models."""

    def run(line, *more, opener=opener):
        try:
            status = main([*line.split(), *map(str, more)], opener=opener)
        except SystemExit as stop:
            status = stop.code
        return Ran(status, *capsys.readouterr())

    return run
