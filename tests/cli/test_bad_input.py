import pytest

from tests.conftest import LIBRARY

FILES = {
    "broken.toml": "debate = [",
    "newer.toml": "format_version = 2",
    "typo.toml": "[debate]\nround = 1",
    "costs.toml": "[space]\ncosts.fee_bps = [0, 1]",
    "wild.toml": "[space]\ndebate.rounds = [1, 99]",
    "single.toml": "[space]\ndebate.rounds = 1",
    "unknown.toml": "trails = 3\n[space]\ndebate.rounds = [1]",
    "empty.toml": "",
    "prices.csv": "date,open\n2024-01-02,5\n",
    "late.csv": "date,ticker,weight\n2030-01-02,SIM-A,1\n",
    "newer.json": '{"format_version": 3}',
    "neutral.jsonl": '{"text": "a", "label": "positive"}\n{"text": "b", "label": "neutral"}',
    "text.gguf": "not a model",
}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("decide NOPE", "no prices for NOPE"),
        ("decide SIM-A --as-of 2020-01-02", "stored: 2021-01-04 to 2024-12-31"),
        ("decide SIM-A --as-of 2026-01-02", "has no price"),
        ("decide SIM-A --as-of yesterday", "not a date"),
        ("decide SIM-A --interval 1h", "no 1h prices"),
        ("decide SIM-A --set debate.round=1", "Did you mean debate.rounds"),
        ("decide SIM-A --set zzz.y=1", "no setting zzz.y"),
        ("decide SIM-A --set debate.consensus=70", "less than or equal to 1"),
        ("decide SIM-A --set routing.debate=huge", "'quick' or 'deep'"),
        ("decide SIM-A --set routing.roles.clown=deep", "technical_analyst"),
        ("decide SIM-A --set debate=1", "group of settings"),
        ("decide SIM-A --set debate.rounds", "not key=value"),
        ("decide SIM-A --set models.profile=huge", "gpu-12gb"),
        ("decide SIM-A --set models.deep=gone.gguf", "gone.gguf"),
        ("decide SIM-A --set models.deep=text.gguf", "GGUF"),
        ("tune --set models.deep=cut.gguf", "cut off"),
        ("decide SIM-A --config gone.toml", "Cannot read gone.toml"),
        ("decide SIM-A --config broken.toml", "not valid TOML"),
        ("decide SIM-A --config newer.toml", "Upgrade"),
        ("decide SIM-A --config typo.toml", "typo.toml: There is no setting debate.round"),
        ("backtest", "Name the tickers"),
        ("backtest SIM-A --from 2019-01-01 --to 2019-06-30", "no prices from 2019-01-01"),
        ("backtest SIM-A --from 2030-01-01", "no prices from 2030-01-01"),
        ("backtest SIM-A --from 2024-03-01 --to 2024-01-01", "swap them"),
        ("backtest SIM-A --from 01/02/2024", "write it as 2024-03-29"),
        ("backtest --weights late.csv", "none can be filled"),
        ("tune --tickers NOPE", "no prices for NOPE"),
        ("tune --from 2024-12-10", "Widen the window"),
        ("tune --to 2010-01-01", "no prices"),
        ("tune --trials 0", "trials cannot be 0"),
        ("tune --data gone", "gone"),
        ("tune costs.toml", "desk settings only"),
        ("tune wild.toml", "debate.rounds cannot be 99"),
        ("tune single.toml", "a list"),
        ("tune unknown.toml", "Did you mean trials"),
        ("tune empty.toml", "nothing to search"),
        ("data import prices.csv --kind prices --ticker X", "prices.csv"),
        ("data import prices.csv", "--kind"),
        ("data import gone.csv", "no file or folder"),
        ("data show SIM-A --kind rumours", "unknown kind"),
        ("decide SIM-A --portfolio gone.csv", "gone.csv"),
        ("show", "No decision is stored"),
        ("show prices.csv", "not a whole record"),
        ("show newer.json", "Upgrade"),
        ("models exam --model nope", "nope"),
        ("models exam --cases neutral.jsonl", "line 2 has the label 'neutral'"),
        ("models add text.gguf", "GGUF"),
        ("ui --port 99999", "--port"),
    ],
)
def test_bad_input_is_status_2_with_its_cause_before_any_model_runs(cli, home, use_model, line, cause):
    for name, text in FILES.items():
        (home / name).write_text(text)
    with LIBRARY.resolve("smollm2-135m").path.open("rb") as weights:
        (home / "cut.gguf").write_bytes(weights.read(3_000_000))
    use_model(None)  # building an engine would raise
    ran = cli(line)
    assert (ran.status, ran.out) == (2, "")
    assert cause in ran.err
    assert "Traceback" not in ran.err


def test_debug_adds_the_traceback_wherever_it_stands(cli):
    assert "Traceback" in cli("--debug decide NOPE").err
