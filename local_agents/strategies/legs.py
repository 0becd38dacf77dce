"""A desk's run over one window, or over several in a row with settings of their own."""

from collections.abc import Sequence
from dataclasses import dataclass

from local_agents.backtest.metrics import Metrics
from local_agents.backtest.result import Simulation
from local_agents.backtest.run import join
from local_agents.backtest.window import Window
from local_agents.desk.decision import Decision, Outcome, count_outcomes, count_tokens
from local_agents.market.view import Market
from local_agents.settings import Settings
from local_agents.strategies.desk import replay_decisions
from local_agents.strategies.diagnostics import Diagnostics, follow, measure_diagnostics, vetoed_order


@dataclass(frozen=True)
class Leg:
    window: Window
    settings: Settings
    decisions: Sequence[Decision]
    simulation: Simulation

    @classmethod
    def of(cls, market: Market, window: Window, settings: Settings, decisions: Sequence[Decision]) -> "Leg":
        return cls(window, settings, decisions, replay_decisions(market, window, decisions, settings))


@dataclass(frozen=True)
class HoldoutRun:
    metrics: Metrics
    outcomes: dict[Outcome, int]
    nominal_tokens: int

    @classmethod
    def of(cls, decisions: Sequence[Decision], simulation: Simulation) -> "HoldoutRun":
        return cls(simulation.metrics, count_outcomes(decisions), count_tokens(decisions))


def joined(market: Market, legs: Sequence[Leg]) -> tuple[list[Decision], Simulation]:
    simulation = join([leg.simulation for leg in legs], legs[0].settings.account, market)
    return [decision for leg in legs for decision in leg.decisions], simulation


def process_of(market: Market, legs: Sequence[Leg]) -> Diagnostics:
    sequels = [each for leg in legs for each in follow(market, leg.window, leg.decisions, leg.settings)]
    unvetoed = [_without_vetoes(market, leg) for leg in legs]
    return measure_diagnostics(sequels, joined(market, legs)[1], joined(market, unvetoed)[1])


def _without_vetoes(market: Market, leg: Leg) -> Leg:
    decisions = [
        each.model_copy(update={"order": order}) if (order := vetoed_order(each)) else each
        for each in leg.decisions
    ]
    return Leg.of(market, leg.window, leg.settings, decisions)
