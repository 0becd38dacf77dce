import pytest

from local_agents.config import with_values
from local_agents.desk.roster import Roster
from local_agents.settings import Settings
from tests.scripted import info_of

POLICY = """\
format_version = 1
emphasis = {news_analyst = 3}

[trained]
tickers = ["SIM-A"]
first = 2023-01-02
last = 2023-03-31
decisions = 12
reward = "sharpe"
token_price = 0.1

[[stages]]
rounds = 0
escalated = false
moves = {escalate = {constant = 1}, stand_aside = {constant = 0.5}}

[[stages]]
rounds = 1
escalated = true
moves = {argue = {constant = -1}, stand_aside = {conviction = 9}}
"""
USING = "--set coordinator.policy=policy.toml --json"


def test_decide_and_backtest_follow_a_policy_file(cli, home):
    (home / "policy.toml").write_text(POLICY, encoding="utf-8-sig")
    ran = cli(f"decide SIM-A --as-of 2023-06-02 {USING}")
    (decision,) = ran.json["decisions"]
    assert (decision["outcome"], len(decision["leans"])) == ("no_consensus", 2)
    assert "deep model from round 1" in decision["notes"][0]
    plain = cli("decide SIM-A --as-of 2023-06-02 --json").json["decisions"][0]["weights"]
    assert decision["weights"] == pytest.approx(plain | {"news_analyst": 3 * plain["news_analyst"]})
    assert "trained on" not in ran.err

    ran = cli(f"backtest SIM-A --from 2023-03-20 --to 2023-04-14 {USING}")
    assert ran.json["outcomes"]["no_consensus"] == sum(ran.json["outcomes"].values())
    assert "trained on prices up to 2023-03-31" in ran.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "Cannot read"),
        ("", "stages is missing"),
        (POLICY[:40], "not valid TOML"),
        (POLICY.replace("format_version = 1", "format_version = 2"), "Upgrade"),
        (POLICY.replace("conviction", "luck"), "luck"),
        (POLICY.replace("argue", "shout"), "shout"),
        (POLICY.replace("= 9", "= nan"), "finite"),
        (POLICY.replace("= 3}", "= 0}"), "news_analyst"),
        (POLICY.replace("news_analyst", "news_analist"), "news_analist"),
        (POLICY.replace("rounds = 1", "rounds = 0").replace("true", "false"), "Two stages"),
    ],
)
def test_a_bad_policy_is_refused_before_any_model_is_asked(cli, home, use_model, text, cause):
    class Unused:
        def __init__(self, name):
            self.info = info_of(name)

    use_model(Unused)
    if text is not None:
        (home / "policy.toml").write_text(text)
    ran = cli(f"decide SIM-A {USING}")
    assert ran.status == 2 and "policy.toml" in ran.err and cause in ran.err


def test_a_study_is_another_study_once_its_policy_is_edited(tmp_path):
    path = tmp_path / "policy.toml"
    settings, digests = with_values(Settings(), {"coordinator.policy": str(path)}), []
    for text in (POLICY, f"# a remark\n{POLICY}", POLICY.replace("= 9", "= 8")):
        path.write_text(text)
        digests.append(Roster(settings).digest)
    assert digests[0] == digests[1] != digests[2]
