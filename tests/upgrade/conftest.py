"""A workspace that release 09abbb6 wrote. `scripts/released_workspace.py` says what is in it."""

import json
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest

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
def cached_model(cli, opener, shown):
    """The model that wrote the call cache, whatever this machine's file or build is. It computes nothing."""
    (holding,) = shown["commands"]["cache show"]["models"]
    model, fingerprint = Broken(holding["model"]), holding["fingerprint"]
    model.info = replace(model.info, fingerprint=fingerprint, digest=json.loads(fingerprint)["weights"])
    opener.kind = opener.behind = lambda *_: model
    return model
