"""Files whose clock or market was misread, from their import to a run."""

import pytest

from tests.conftest import CASES

ENDS = CASES / "bars-stamped-at-their-end"
SUFFIX = CASES / "unknown-suffix-is-new-york"
FREE = "--set costs.fee_bps=0 --set costs.slippage_bps=0"


@pytest.mark.parametrize(("flag", "cr"), [("", 0), ("--stamps end", 0), ("--stamps start", 10)])
def test_an_order_during_a_bar_does_not_get_that_bars_open(cli, flag, cr):
    assert cli(f"data import --kind prices --ticker 600998.SS {flag}", ENDS / "prices.csv").status == 0
    result = cli(f"backtest --interval 1h {FREE} --json --weights", ENDS / "weights.csv").json
    assert result["metrics"]["cr"] == pytest.approx(cr, abs=0.01)


def test_another_vendors_suffix_does_not_mix_with_dollars(cli):
    assert cli("data import --kind prices --ticker 600997.SH", SUFFIX / "prices.csv").status == 0
    assert cli("data import --kind prices --ticker BRK.B", SUFFIX / "us.csv").status == 0
    mixed = cli("backtest 600997.SH BRK.B --strategy buy-and-hold")
    assert mixed.status == 2
    assert "CNY" in mixed.err and "USD" in mixed.err


def test_a_bare_number_is_refused_with_its_likely_spelling(cli):
    refused = cli("data import --kind prices --ticker 005930", SUFFIX / "prices.csv")
    assert refused.status == 2
    assert "005930.KS" in refused.err
