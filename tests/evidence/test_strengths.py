"""Facts that code derives: neutral is even, more is more, and each says how old it is."""

import numpy as np
import pandas as pd
import pytest

from local_agents.evidence.options import EvidenceOptions
from local_agents.evidence.tools import TOOLS
from tests.evidence.views import bars_of, random_bars, run, view_of
from tests.market import filings


def rising(values):
    return all(np.diff(values) > 0)


def test_a_worse_week_is_always_worse():
    calm = [101, 100] * 40

    def week(percent):
        closes = [*calm, *np.linspace(100, 100 + percent, 6)[1:]]
        return next(
            fact for fact in run("price_moves", view_of(bars_of(closes))).facts if "week" in fact.text
        )

    weeks = [week(percent) for percent in (-40, -23, -3, 0, 3, 23)]
    assert rising([fact.strength for fact in weeks]) and weeks[3].strength == 0
    assert (weeks[1].amount, weeks[1].text != weeks[2].text) == ("-23.0%", True)


def test_neutral_momentum_is_near_even():
    facts = (fact for seed in range(30) for fact in run("momentum", view_of(random_bars(80, seed))).facts)
    neutral = [fact.strength for fact in facts if "neutral" in fact.text]
    assert neutral and max(map(abs, neutral)) <= 0.1


def test_more_profitable_is_better():
    def margin(profit):
        view = filings.view_of(filings.year("2024-02-01", 2023, revenue=100, net_income=profit), "2024-03-01")
        return run("margins", view).facts[0]

    facts = [margin(profit) for profit in (-20, -2, 2, 10, 30)]
    assert facts[-1].text == "The company is very profitable." and rising([fact.strength for fact in facts])


def test_a_shock_leads_for_some_days_with_its_gap_and_volume():
    closes, volumes = [101, 100] * 40 + [92, 92.5, 92], [10] * 80 + [40, 10, 10]
    first, *others = run("price_moves", view_of(bars_of(closes, volume=volumes))).facts
    assert first.text == "The price plunged in one bar 2 days ago, after a gap down, on heavy volume."
    assert (first.amount, first.age_days, first.figures["volume_ratio"]) == ("-8.0%", 2, 4)
    assert first.weight > sum(fact.weight for fact in others)


@pytest.mark.parametrize("name", sorted(set(TOOLS) - {"headlines", "posts"}))
def test_every_fact_that_code_writes_has_a_strength(planted_market, name):
    views = (
        planted_market.view("SIM-A", at)
        for at in pd.date_range("2022-03-01 21:00", periods=9, freq="91D", tz="UTC")
    )
    facts = [fact for view in views for fact in TOOLS[name].run(view, EvidenceOptions()).facts]
    assert facts and all(fact.strength is not None and fact.weight > 0 for fact in facts)
