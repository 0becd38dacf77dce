"""Documents nested without end, and numbers that no run could compute with."""

from functools import reduce
from typing import get_args

import pytest
from pydantic import BaseModel

from local_agents import BadInputError, Workspace
from local_agents.settings import Settings
from local_agents.tune.definition import StudyDefinition

EXTREMES = ("1e308", "-1e308", "inf", "-inf", "nan", '"1e308"', "9" * 400, "0x" + "f" * 5000)
NESTED = {
    "lists": lambda depth: f"x = {'[' * depth}{']' * depth}",
    "tables": lambda depth: f"x = {'{x = ' * depth}1{'}' * depth}",
    "keys": lambda depth: f"{'x.' * depth}x = 1",
    "headings": lambda depth: f"[{'x.' * depth}x]",
}
OWN_ROLES = (
    '--set analysts.own.mine.brief=x --set analysts.own.mine.tools=["x"] --set review.own.mine.brief=x'
)


def numeric_keys(kind, prefix=""):
    for name, field in kind.model_fields.items():
        types = (field.annotation, *get_args(field.annotation))
        groups = [each for each in types if isinstance(each, type) and issubclass(each, BaseModel)]
        if groups:
            yield from numeric_keys(groups[0], f"{prefix}{name}." + "mine." * (groups[0] is not types[0]))
        elif int in types or float in types:
            yield f"{prefix}{name}"


def assert_refused(ran, cause):
    assert (ran.status, ran.out) == (2, ""), ran.err
    assert cause in ran.err and len(ran.err) < 500


def test_no_setting_takes_a_number_that_is_endless_or_nearly_so(cli, home):
    keys = list(numeric_keys(Settings))
    assert {"account.cash", "limits.max_weight", "review.own.mine.weight", "debate.rounds"} <= set(keys)
    for key in keys:
        for value in EXTREMES:
            assert_refused(cli(f"backtest SIM-A {OWN_ROLES} --set {key}={value}"), f"{key} cannot be")
        (home / "mine.toml").write_text(f"{key} = 1e308")
        assert_refused(cli("decide SIM-A --config mine.toml"), f"mine.toml: {key} cannot be 1e+308")


def test_nor_does_a_study(cli, home):
    texts = [f"{key} = {{}}\n[space]\ndebate.rounds = [0, 1]" for key in numeric_keys(StudyDefinition)]
    texts += [
        "[space]\nschedule.move_z = [1, {}]",
        "[space]\ndebate.rounds = [0]\n[settings]\naccount.cash = {}",
    ]
    for text in texts:
        for value in EXTREMES:
            (home / "study.toml").write_text(text.format(value))
            assert_refused(cli("tune study.toml"), "cannot be")


def test_a_large_number_that_stands_for_no_limit_still_runs(cli):
    keys = "account.cash limits.max_volatility coordinator.time_limit analysts.weights.news schedule.move_z"
    large = " ".join(f"--set {key}=1e20" for key in keys.split())
    large += f" --set coordinator.token_budget={2**63 - 1} --set review.consensus=0"
    assert cli(f"decide SIM-A --as-of 2024-06-07 {large} --json").json["orders"][0]["weight_after"] > 0
    assert cli(f"backtest SIM-A --from 2024-06-03 --to 2024-06-14 {large} --json").json["fills"]


@pytest.mark.parametrize("shape", NESTED)
def test_deeply_nested_toml_is_refused_wherever_it_is_read(cli, home, shape):
    (home / "prompts").mkdir()
    for depth in (100, 3000):
        for name in ("deep.toml", "prompts/trader.toml"):
            (home / name).write_text(NESTED[shape](depth))
        for line in (
            "decide SIM-A --config deep.toml",
            "decide SIM-A --portfolio deep.toml",
            "decide SIM-A --set coordinator.policy=deep.toml",
            "decide SIM-A --set desk.prompts=prompts",
            "backtest deep.toml",
            "tune deep.toml",
        ):
            assert_refused(cli(line), "nested too deeply")
        if shape != "headings":
            assert_refused(cli("decide SIM-A --set", NESTED[shape](depth)), "nested too deeply")


@pytest.mark.parametrize("depth", [100, 900, 100_000])
def test_deeply_nested_json_is_refused(cli, home, depth):
    deep = '{"x": ' * depth + "1" + "}" * depth
    (home / "deep.json").write_text(f'{{"format_version": 1, "cash": 1, "positions": {deep}}}')
    assert_refused(cli("decide SIM-A --portfolio deep.json"), "nested too deeply")
    assert_refused(cli("backtest --journal deep.json"), "line 1")
    assert_refused(cli("show deep.json"), "not a whole record")


def test_python_refuses_the_same(cli):
    deep = reduce(lambda inner, _: {"x": inner}, range(3000), 1)
    for value, cause in ((deep, "nested too deeply"), (1e308, "account.cash cannot be 1e.308")):
        with pytest.raises(BadInputError, match=cause):
            Workspace().backtest("SIM-A", settings={"account.cash": value})
