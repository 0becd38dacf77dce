"""A workspace that release 09abbb6 wrote. `scripts/released_workspace.py` says what is in it."""

import json
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from local_agents.llm.model_files.library import ModelLibrary
from tests.scripted import Broken


@pytest.fixture(scope="session")
def released_home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).with_name("workspace-09abbb6.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder / "workspace"


@pytest.fixture
def prepared_home(released_home):
    """What `home` is a copy of."""
    return released_home


@pytest.fixture(scope="session")
def shown(released_home):
    """What that release printed: for `runs` by name, and for `commands` by their line."""
    return json.loads((released_home / "shown.json").read_text(encoding="utf-8"))


@pytest.fixture
def cached_model(cli, use_model, shown, monkeypatch):
    """The model that wrote the call cache, whatever this machine's file or build is. It computes nothing."""
    (holding,) = shown["commands"]["cache show"]["models"]
    weights = SimpleNamespace(name=holding["model"], sha256=json.loads(holding["fingerprint"])["weights"])
    model = Broken(weights.name)
    model.fingerprint = holding["fingerprint"]
    monkeypatch.setattr(ModelLibrary, "resolve", lambda *_: weights)
    use_model(lambda _: model)
    return model
