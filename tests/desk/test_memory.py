import asyncio
from datetime import date

import pandas as pd
import pytest

from local_agents.desk.desk import Desk
from local_agents.desk.memo import MemoizedModels
from local_agents.desk.roles import Role
from local_agents.desk.schedule import decision_views
from local_agents.llm.cache import CachedModel, CallCache
from local_agents.llm.model import Tier
from local_agents.market.view import Market
from tests.desk.scripted_desk import AT, run, settings_of, steps_of
from tests.scripted import WordCounter, client_of

REMEMBERING = {"memory": {"track_record": True, "precedents": 2, "lookback": 20}}


def decide_all(views, client, settings=REMEMBERING):
    desk = Desk(settings_of(settings), MemoizedModels(dict.fromkeys(Tier, client)))

    async def all_at_once():
        return await asyncio.gather(*map(desk.decide, views))

    return asyncio.run(all_at_once())


def test_a_five_day_outcome_begun_two_days_ago_is_not_remembered(planted_market):
    def remembered(at):
        return [str(past.as_of.date()) for past in run(planted_market.view("SIM-A", at), REMEMBERING).memory]

    assert remembered(AT + pd.Timedelta(days=4))[-1] == "2023-06-02"  # the Tuesday after Friday the 9th
    assert remembered(AT + pd.Timedelta(days=7))[-1] == "2023-06-09"


def test_an_analyst_who_was_right_counts_for_more(planted):
    bars = planted.bars["SIM-A"].copy()
    bars[["open", "high", "low", "close"]] = [[p, p + 1, p - 1, p] for p in range(100, 100 + len(bars))]
    view = Market({"SIM-A": bars}, {"SIM-A": planted.news["SIM-A"]}).view("SIM-A", AT)
    decision, forgetful = (run(view, each, reading=0.2) for each in (REMEMBERING, {}))
    # From the first open to the fifth close, the price gains 4.
    assert decision.memory[-1].outcome == pytest.approx(4 / (view.prices()["close"].iloc[-1] - 4))
    # Four calls each, on top of two hits in four: 6/8 and 2/8, doubled.
    factors = {role: weight / forgetful.weights[role] for role, weight in decision.weights.items()}
    assert factors == pytest.approx({Role.NEWS_ANALYST: 0.5, Role.TECHNICAL_ANALYST: 1.5})
    assert decision.leans[0] > forgetful.leans[0]
    assert "M1: After a similar situation the price rose." in steps_of(decision, Role.BEAR)[0].prompt


def test_with_no_history_no_prompt_mentions_one(planted_market):
    view = planted_market.view("SIM-A", pd.Timestamp("2021-01-12 21:00", tz="UTC"))
    assert run(view, REMEMBERING).steps == run(view).steps


@pytest.mark.parametrize("settings", [{}, REMEMBERING])
def test_a_decision_is_the_same_alone_as_inside_any_window(planted_market, settings):
    views = decision_views(planted_market, date(2023, 5, 1), date(2023, 6, 1), settings_of().schedule)
    inside = decide_all(views, client_of(WordCounter()), settings)
    assert decide_all(views[5:11], client_of(WordCounter()), settings) == inside[5:11]
    for at in (0, 7, len(views) - 1):
        assert decide_all([views[at]], client_of(WordCounter()), settings) == [inside[at]]


def test_deciding_june_first_changes_nothing_in_march(planted_market, tmp_path):
    june, march = (planted_market.view("SIM-A", AT - pd.Timedelta(weeks=weeks)) for weeks in (0, 12))
    used = client_of(CachedModel(WordCounter(), CallCache(tmp_path / "calls")))
    decide_all([june], used)
    assert decide_all([march], used) == decide_all([march], client_of(WordCounter()))


def test_desks_that_share_answers_decide_as_each_would_alone(view):
    client = client_of(WordCounter())
    shared = MemoizedModels(dict.fromkeys(Tier, client))
    changes = [
        {},
        {"analysts.news_days": 1},
        {"desk.max_cites": 1},
        {"desk.mask_identity": False},
        REMEMBERING,
    ]
    changes += [{"analysts.evidence_tokens": 20}, {"limits.preset": "strict"}, {"review.consensus": 1}, {}]
    for settings in changes:
        assert [asyncio.run(Desk(settings_of(settings), shared).decide(view))] == decide_all(
            [view], client, settings
        )
