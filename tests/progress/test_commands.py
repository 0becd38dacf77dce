"""Each kind of long work counts to its end."""

import huggingface_hub
import pytest

from local_agents.app.exam import run_exam
from local_agents.app.tune import run_study
from local_agents.app.workspace import Workspace
from local_agents.ingest.importer import import_path
from local_agents.ingest.tabular.options import NO_OPTIONS
from local_agents.llm.model_files.download import _download
from local_agents.market.store.market_store import MarketStore
from local_agents.settings import Settings
from local_agents.tune import study
from local_agents.tune.plan import StudyRequest, plan_study
from tests.progress.watching import finished_works


@pytest.fixture
def workspace(home, opener):
    return Workspace.from_environment(opener=opener)


def test_an_import_counts_files_and_a_file_its_tickers(tmp_path):
    (prices := tmp_path / "in" / "prices").mkdir(parents=True)
    for name, tickers in (("ACME", ["ACME"]), ("two of them", ["BOLT", "CORE"])):
        rows = [f"{ticker},2024-01-0{day},9,11,8,10" for ticker in tickers for day in (2, 3)]
        (prices / f"{name}.csv").write_text("\n".join(["ticker,date,open,high,low,close", *rows]))
    with finished_works() as works:
        import_path(MarketStore(tmp_path / "market.sqlite"), prices.parent, None, None, NO_OPTIONS)
    assert works["Reading the folder"].amount == works["Storing"].amount == "2 of 2 files"
    assert works["Checking the rows"].amount == works["Storing two of them.csv"].amount == "2 of 2 tickers"


def test_a_download_goes_by_the_further_of_the_clients_bars_and_draws_neither(tmp_path, monkeypatch, capsys):
    def download(repository, filename, local_dir, tqdm_class):
        for megabytes in (30, 10):
            with tqdm_class(total=80_000_000, unit="B", name="xet") as bar:
                bar.update(megabytes * 1_000_000)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    with finished_works() as works:
        _download("maker/Big-GGUF", "Q8/big.gguf", tmp_path)
    assert (works["Downloading big.gguf"].amount, capsys.readouterr().err) == ("30 of 80 MB", "")


def test_the_exam_counts_all_its_tests(workspace):
    with finished_works() as works:
        run_exam(workspace, Settings(), "smollm2-135m")
    assert works["Examining smollm2-135m"].share == 1


def test_a_holdout_plans_the_desks_that_it_runs(workspace, monkeypatch):
    counts, hold_out = [], study.hold_out
    monkeypatch.setattr(study, "hold_out", lambda *given: hold_out(*given[:-1], lambda *n: counts.append(n)))
    run_study(
        workspace, plan_study(workspace.store, StudyRequest(changes={"trials": 2, "tickers": ["SIM-A"]}))
    )
    done, planned = zip(*counts, strict=True)
    assert done == tuple(range(planned[-1] + 1))
