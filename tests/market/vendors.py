"""A true history of a share, and the files that different vendors would make of it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from local_agents.market.calendar.exchanges import exchange_of

PRICES = ["Open", "High", "Low", "Close"]
TICKER = "TRUE.L"


@dataclass(frozen=True)
class Truth:
    """`bars` is on the last day's share basis. `later` is the product of the splits after each bar."""

    bars: pd.DataFrame
    split: np.ndarray
    later: np.ndarray
    dividend: np.ndarray
    gain: np.ndarray

    @property
    def paid(self):
        return self.dividend + self.gain

    @property
    def adjustment(self):
        kept = 1 - self.paid / self.bars["Close"].shift().bfill().to_numpy()
        return np.prod(kept) / np.cumprod(kept)

    def as_traded(self):
        traded = self.bars.copy()
        traded[PRICES] = traded[PRICES].mul(self.later, axis=0)
        return traded.assign(Volume=(traded["Volume"] / self.later).round())


def true_history(random, length=160):
    days = exchange_of(TICKER).sessions(pd.Timestamp("2022-01-04"), pd.Timestamp("2024-01-01"))[:length]
    events = iter(random.permutation(np.arange(15, length - 10, 13)))
    split, payout, gain, crash = np.ones(length), np.zeros(length), np.zeros(length), np.ones(length)
    for _ in range(random.integers(3)):
        split[next(events)] = random.choice([2, 3, 4, 10, 20, 1.5, 0.1, 0.2])
    for _ in range(random.integers(4)):
        payout[at := next(events)] = random.uniform(0.005, 0.03)
        gain[at] = random.uniform(0.05, 0.1) * (random.random() < 0.25)
    payout[next(events)] = random.uniform(0.1, 0.4) * (random.random() < 0.3)
    crash[next(events)] = random.choice([1, 1, 1, 0.5, 0.6])
    noise = random.uniform(0.003, 0.012)
    night = np.exp(random.normal(0, noise / 2, length)) * (1 - payout - gain) * crash
    day = np.exp(random.normal(0, noise, length))
    close = random.uniform(200, 900) * np.cumprod(night * day)
    opens, before = close / day, close / day / night
    bars = pd.DataFrame(
        {
            "Date": days,
            "Open": opens,
            "High": np.maximum(opens, close) * 1.003,
            "Low": np.minimum(opens, close) * 0.997,
            "Close": close,
            "Volume": random.integers(80_000, 120_000, length) * np.where(crash < 1, 10, 1),
        }
    )
    return Truth(bars, split, np.prod(split) / np.cumprod(split), payout * before, gain * before)


def yahoo(truth, random):
    return truth.bars.assign(
        **{
            "Adj Close": truth.bars["Close"] * truth.adjustment,
            "Dividends": truth.paid,
            "Stock Splits": np.where(truth.split == 1, 0, truth.split),
        }
    )


def old_yahoo(truth, random):
    return yahoo(truth, random).drop(columns=["Dividends", "Stock Splits"])


def yfinance_adjusted(truth, random):
    file = yahoo(truth, random).drop(columns="Adj Close")
    file[PRICES] = file[PRICES].mul(truth.adjustment, axis=0)
    return file


def traded_with_adjusted_close(truth, random):
    return truth.as_traded().assign(adjusted_close=truth.bars["Close"] * truth.adjustment)


def traded_with_actions(truth, random):
    return truth.as_traded().assign(divCash=truth.paid * truth.later, splitFactor=truth.split)


def traded_with_everything(truth, random):
    return traded_with_actions(truth, random).assign(adjClose=truth.bars["Close"] * truth.adjustment)


def traded_with_reference_price(truth, random):
    return truth.as_traded().assign(pre_close=(truth.bars["Close"].shift() - truth.paid) * truth.later)


def traded_with_dividends_only(truth, random):
    """Only whole ratios can be told from real moves."""
    file = truth.as_traded().assign(dividend=truth.paid * truth.later)
    return None if 1.5 in truth.split else file


def gains_beside_dividends(truth, random):
    return yahoo(truth, random).assign(**{"Dividends": truth.dividend, "Capital Gains": truth.gain})


def gains_within_dividends(truth, random):
    return yahoo(truth, random).assign(**{"Capital Gains": truth.gain})


def dividends_too_large(truth, random):
    return yahoo(truth, random).assign(Dividends=truth.paid * 100)


def dividends_too_small(truth, random):
    return yahoo(truth, random).assign(Dividends=truth.paid / 100)


def dividends_too_large_with_no_adjusted_close(truth, random):
    return traded_with_actions(truth, random).assign(divCash=truth.paid * truth.later * 100)


def dividends_in_another_currency(truth, random):
    return yahoo(truth, random).assign(Dividends=truth.paid * 1.3)


def dividends_not_listed(truth, random):
    return yahoo(truth, random).assign(Dividends=0.0)


def dividends_as_declared(truth, random):
    return yahoo(truth, random).assign(Dividends=truth.paid * truth.later)


def pounds_among_pence(truth, random):
    file = yahoo(truth, random)
    start, end = sorted(random.integers(1, len(file) + 20, 2))
    columns = [*PRICES, "Adj Close"] if random.random() < 0.5 else PRICES
    file.loc[start:end, columns] /= 100
    return file


def split_listed_late(truth, random):
    file = truth.as_traded().assign(Dividends=truth.paid * truth.later)
    file["Adj Close"] = file["Close"] * truth.adjustment
    return file.assign(**{"Stock Splits": np.roll(truth.split, random.choice([-1, 1, 2, 3]))})


def split_applied_in_part(truth, random):
    file = yahoo(truth, random)
    for at in np.flatnonzero(truth.split != 1)[:1]:
        file.loc[: at - random.integers(2, 12), [*PRICES, "Adj Close", "Dividends"]] *= truth.split[at]
    return file


VENDORS = [
    yahoo,
    old_yahoo,
    yfinance_adjusted,
    traded_with_adjusted_close,
    traded_with_actions,
    traded_with_everything,
    traded_with_reference_price,
    traded_with_dividends_only,
    gains_beside_dividends,
    gains_within_dividends,
    dividends_too_large,
    dividends_too_small,
    dividends_too_large_with_no_adjusted_close,
    dividends_in_another_currency,
    dividends_not_listed,
    dividends_as_declared,
    pounds_among_pence,
    split_listed_late,
    split_applied_in_part,
]
