"""Checks `signal` against alphalens-reloaded, on the same scores and returns.

alphalens is no dependency, so it runs in an environment of its own:

    uv venv /tmp/alphalens && uv pip install --python /tmp/alphalens/bin/python alphalens-reloaded
    python -m benchmarks.alphalens_check /tmp/alphalens/bin/python

With version 0.5.1, no IC, quantile return or spread differs by over 3e-16.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

_TOLERANCE = 1e-12
# Tickers, quantiles, horizon, and the share of scores that are missing.
_CASES = ((50, 5, 5, 0.0), (50, 10, 1, 0.2), (23, 4, 20, 0.1), (7, 3, 5, 0.0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("python", help="an interpreter that has alphalens-reloaded")
    python = parser.parse_args().python
    from local_agents import Workspace  # the other interpreter runs this file too, and lacks the package

    rows = {}
    with TemporaryDirectory() as home:
        workspace, random = Workspace(home), np.random.default_rng(0)
        names = workspace.simulate(tickers=max(case[0] for case in _CASES))
        closes = pd.DataFrame({name: workspace.read_data(name)["close"] for name in names})
        for tickers, quantiles, horizon, missing in _CASES:
            momentum = closes.iloc[:, :tickers].pct_change(20).iloc[20:]
            scores = momentum.mask(random.random(momentum.shape) < missing)
            ours = workspace.signal(scores=scores, horizon=horizon, quantiles=quantiles)
            path = Path(home, "factor.csv")
            pd.DataFrame({"factor": ours.scores["scores"], "1D": ours.returns}).dropna().to_csv(path)
            command = [python, __file__, "--theirs", str(path), str(quantiles)]
            theirs = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
            figures = ours.signals.loc["scores"]
            own = {
                "each date's IC": ours.ic["scores"],
                "IC": figures["ic"],
                "quantiles": ours.quantiles["scores"],
                "spread": figures["spread"],
            }
            case = f"{tickers} tickers, {quantiles} quantiles, horizon {horizon}, {missing:.0%} missing"
            rows[case] = {name: np.abs(np.asarray(own[name]) - theirs[name]).max() for name in own}
    table = pd.DataFrame(rows).T
    print(f"Largest differences from alphalens-reloaded {theirs['version']}:")
    print(table.to_string(float_format="{:.1e}".format))
    sys.exit(0 if (table < _TOLERANCE).all(axis=None) else 1)


def _theirs(path: str, quantiles: int) -> None:
    import alphalens
    from alphalens import performance, utils

    data = pd.read_csv(path, parse_dates=["date"])
    data = data.set_index(["date", "ticker"]).rename_axis(["date", "asset"])
    data["factor_quantile"] = utils.quantize_factor(data, quantiles)
    ic = performance.factor_information_coefficient(data)["1D"].dropna()
    means, _ = performance.mean_return_by_quantile(data, demeaned=False)
    daily, _ = performance.mean_return_by_quantile(data, by_date=True, demeaned=False)
    # Its spread is the return on a dollar split between both sides, which is half the difference.
    half, _ = performance.compute_mean_returns_spread(daily, quantiles, 1)
    found = {"each date's IC": ic.tolist(), "IC": ic.mean(), "quantiles": means["1D"].tolist()}
    print(json.dumps(found | {"spread": 2 * half["1D"].mean(), "version": alphalens.__version__}))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--theirs"]:
        _theirs(sys.argv[2], int(sys.argv[3]))
    else:
        main()
