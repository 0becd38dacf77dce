from dataclasses import replace
from functools import partial
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from benchmarks.coordinator import TOLD, score_coordinators
from benchmarks.stormy import SETTINGS, scripted_desk, stormy_market
from local_agents.backtest.window import Window
from local_agents.config import with_values
from local_agents.desk.coordinator import Move
from local_agents.desk.schedule import due_views
from local_agents.errors import LocalAgentsError
from local_agents.learning.coordinator.branches import Forced, branches, tokens_to_verdict
from local_agents.learning.coordinator.fitting import FEATURES, Replayed, earnings, fit
from local_agents.learning.coordinator.learn import learn_coordinator
from local_agents.learning.coordinator.rewards import Differential, Ending, scorer
from local_agents.learning.coordinator.training import Trainer
from local_agents.market.view import Market
from local_agents.risk.order import Order, Side
from local_agents.settings import LearningSettings
from local_agents.strategies.desk import backtest_orders
from tests.backtest.markets import day, market_of
from tests.scripted import Broken, WordCounter

A, E = Move.ARGUE, Move.ESCALATE
COUNT = 3000


def tree_of(rewards, noise=1.0):
    """`rewards(branch, state)` is the mean reward for concluding there. Standing aside earns nothing."""
    random = np.random.default_rng(0)
    features = np.column_stack([np.ones(COUNT), random.random((COUNT, len(FEATURES) - 1))])
    state = dict(zip(FEATURES, features.T, strict=True))
    tree = {
        branch: Replayed(
            features,
            np.ones(COUNT, bool),
            rewards(branch, state) + random.normal(0, noise, COUNT),
            np.zeros(COUNT),
        )
        for branch in branches(2, may_escalate=True)
    }
    return tree, state


def test_a_round_that_only_leads_to_a_better_one_is_held():
    def rewards(branch, state):
        deep_helps = (len(branch) == 2 and E in branch) * 8 * state["disagreement"]
        return 4 * state["conviction"] - 2 + deep_helps - 2 * len(branch)

    tree, state = tree_of(rewards, noise=0.3)
    assert list(tree) == [(), (A,), (A, A), (A, E), (E,), (E, A)]
    best = np.max([np.zeros(COUNT), *(rewards(branch, state) for branch in tree)], axis=0)
    stages = fit(tree, np.arange(COUNT))
    assert earnings(tree, stages).mean() > 0.85 * best.mean() > 2 * tree[()].conclude.clip(0).mean()
    # The penalty shrinks a slope by 3000 / (3000 + 300).
    assert stages[0].moves[Move.STAND_ASIDE]["conviction"] == pytest.approx(-4 / 1.1, abs=0.1)


def test_with_nothing_to_learn_it_saves_its_tokens():
    tree, _ = tree_of(lambda branch, state: 1 - 0.5 * len(branch))
    assert (earnings(tree, fit(tree, np.arange(COUNT))) == tree[()].conclude).all()


def test_a_decision_cut_short_earns_what_it_came_to():
    tree, _ = tree_of(lambda branch, state: -5.0)
    tree[()] = replace(tree[()], reached=np.arange(COUNT) >= 10)
    earned = earnings(tree, fit(tree, np.arange(COUNT)))
    assert (earned[:10] == tree[()].conclude[:10]).all() and (earned[10:] == 0).all()


@pytest.mark.parametrize("reward", ["sharpe", "calmar"])
def test_a_reward_is_the_change_that_one_decision_makes_to_the_score(reward):
    prices = 100 * np.cumprod(1 + np.random.default_rng(1).normal(0, 0.02, 40))
    market = market_of(A=list(pairwise(prices)))
    simulate = partial(simulated, market, Window(first=day(1), last=day(38)), settings=SETTINGS)
    score, long = scorer(reward, 252), Order(side=Side.LONG, size=1, horizon=5)
    closes = market.bars("A")["known_at"]
    reference = [Ending("A", day(n), closes.iloc[n], long if n % 2 else None) for n in range(0, 36, 3)]
    differential = Differential(reference, simulate, score, horizon=5)
    for order in (None, long, Order(side=Side.FLAT, size=0), Order(side=Side.SHORT, size=0.5, horizon=5)):
        others = [replace(each, order=order) for each in reference]
        one_by_one = [simulate([*reference[:n], each, *reference[n + 1 :]]) for n, each in enumerate(others)]
        changes = [score(each.returns) - score(simulate(reference).returns) for each in one_by_one]
        assert differential.of(others) / len(reference) == pytest.approx(changes, abs=0.01)


def test_it_finds_that_debate_pays_only_in_a_storm():
    grid = [{"debate.rounds": 0}, {"debate.rounds": 1}]
    result = score_coordinators(1, 300, grid, TOLD[:1])
    assert result.rounds_if_high > result.rounds_if_not + 0.25
    assert result.learned > result.fixed


def simulated(market, window, decided, settings):
    return backtest_orders(market, window, decided, settings).simulation


def views_of(market, window):
    return due_views(market, window.first, window.last, SETTINGS.schedule)


def test_no_price_after_the_window_reaches_the_policy_and_using_it_costs_no_new_call(tmp_path):
    market, window, _ = stormy_market(0, 16)
    changes = {"analysts.weights.technical": 1, "memory.track_record": True, "memory.lookback": 15}
    settings = with_values(SETTINGS, changes | {"learning.token_price": 0})
    bars = {ticker: market.bars(ticker).copy() for ticker in market.tickers}
    for each in bars.values():
        each.loc[each.index > pd.Timestamp(window.last), ["open", "high", "low", "close"]] *= 0.3
    crashed = Market(bars, {ticker: market.rows(ticker, "news") for ticker in market.tickers})

    quick, deep = WordCounter("quick"), WordCounter("deep")
    desk = scripted_desk(quick, deep)
    learned = learn_coordinator(desk, market, window, settings, tmp_path / "one")
    again = learn_coordinator(
        scripted_desk(WordCounter("quick"), WordCounter("deep")), crashed, window, settings, tmp_path / "two"
    )
    assert learned.policy.read_text() == again.policy.read_text()
    assert learned.training.branches == 6 and "16 decisions" in learned.warning

    batches, views = len(quick.batches + deep.batches), views_of(market, window)
    made, fixed = desk.deliberate(views, learned.settings), desk.deliberate(views, settings)
    assert len(quick.batches + deep.batches) == batches
    # The desk, run with the file, earns what training said that it would.
    simulate = partial(simulated, market, window, settings=settings)
    earned = Differential(fixed, simulate, scorer("sharpe", 252), 5).of([Ending.of(each) for each in made])
    assert earned.mean() == pytest.approx(learned.training.gain, abs=0.01)


def test_standing_aside_pays_for_no_trader():
    market, window, _ = stormy_market(0, 4)
    decision = scripted_desk().deliberate(views_of(market, window), SETTINGS)[0]
    # The trader's outlook and four terms, and the manager's approval without and with the thesis.
    assert decision.nominal_tokens - tokens_to_verdict(decision) == 7 * 20


def test_only_a_clear_gain_or_loss_changes_a_weight():
    market, window, _ = stormy_market(0, 4)
    made = scripted_desk().deliberate(views_of(market, window), SETTINGS)[0]
    random = np.random.default_rng(0)
    truth = random.choice([-1, 1], 200)
    noise = random.normal(0, 0.1, (3, 200))
    stances = 0.5 + noise + np.outer([0.05, -0.05, 0], truth)

    def vote(coordinator):
        weights = coordinator.weigh(dict.fromkeys(["good", "bad", "idle"], 1), {})
        leans = np.average(stances, axis=0, weights=list(weights.values()))
        common = {"stances": dict.fromkeys(weights, 0.6), "leans": (0.6,)}
        return [made.model_copy(update=common | {"closes": Side.of(lean - 0.5)}) for lean in leans]

    paid = SimpleNamespace(of=lambda endings: truth * [(each.closes or Side.FLAT).sign for each in endings])
    figures = [SimpleNamespace(volatility=0.2, volatility_percentile=50)] * 200
    trainer = Trainer(vote, vote(Forced((), {})), figures, paid, LearningSettings(rounds=0), False, False)
    assert trainer.train().emphasis == {"good": 3, "bad": 0.3333}


def test_failed_decisions_teach_nothing(tmp_path):
    market, window, _ = stormy_market(0, 8)
    with pytest.raises(LocalAgentsError, match="no decision to learn from"):
        learn_coordinator(scripted_desk(WordCounter(), Broken("deep")), market, window, SETTINGS, tmp_path)
    assert not list(tmp_path.iterdir())
