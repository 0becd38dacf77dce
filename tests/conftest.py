import gc
import os
import signal
from pathlib import Path

import pytest
from joblib import cpu_count

from local_agents.app.workspace import Workspace
from local_agents.llm.model_files.profiles import CPU
from local_agents.llm.opener import open_model
from local_agents.market.simulated.market import Signal, simulate

pytest_plugins = ["tests.commands", "tests.stores"]

ROOT = Path(__file__).parent.parent
CASES = ROOT / "tests" / "cases"
LIBRARY = Workspace.from_environment().library  # `make test` pulls the CPU pair into it
LONGEST_FILES = ("test_processes.py", "test_offline_study.py", "test_real_weights.py", "test_contract.py")


def pytest_configure():
    """Each worker gets its share of the cores: llama.cpp's threads spin while they wait for one."""
    os.environ.pop("MLFLOW_TRACKING_URI", None)  # no test may write to the developer's own store
    gc.set_threshold(100_000)  # each full collection walks all that the libraries have loaded
    if workers := os.environ.get("PYTEST_XDIST_WORKER_COUNT"):
        os.environ["LOKY_MAX_CPU_COUNT"] = str(max(cpu_count(only_physical_cores=True) // int(workers), 1))


def pytest_sessionstart():
    """A run in the background starts deaf to Ctrl-C, and so would every process that a test starts."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    """The longest files start first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.name not in LONGEST_FILES)


@pytest.fixture(scope="session")
def shared_data():
    """Real market files, which may not be shipped: tests that need them skip without them."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("no real market files beside the checkout")
    return folder


@pytest.fixture(scope="session")
def quick_engine():
    return open_model(CPU.quick, CPU, LIBRARY)


@pytest.fixture(scope="session")
def planted():
    return simulate(Signal.PLANTED, seed=0)


@pytest.fixture(scope="session")
def planted_market(planted):
    return planted.market()
