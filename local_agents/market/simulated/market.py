"""A seeded market of invented companies: the control for every study.

Each company has a hidden tone that its headlines and posts express. With `planted` the tone at a close also
moves the next session's price; with `none` it moves nothing. With `tangled` the price follows what last
week's headlines mean once they are read together, and only the posts express a tone, which moves nothing.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from local_agents.errors import BadInputError
from local_agents.market.calendar.exchanges import NEW_YORK
from local_agents.market.kinds import Kind
from local_agents.market.simulated.background import (
    draw_book,
    draw_insider_trades,
    draw_macro,
    draw_statements,
)
from local_agents.market.simulated.headlines import write_headline
from local_agents.market.simulated.posts import draw_posts
from local_agents.market.simulated.tangled import Episode, draw_episodes
from local_agents.market.store.schemas import PROFILE, SHAPES
from local_agents.market.view import Frames, Market

COMPANY_NAMES = {"SIM-A": "Quorvane Systems", "SIM-B": "Brindlemoor Foods", "SIM-C": "Ostrevik Energy"}

_SECTORS = (
    {"sector": "Technology", "industry": "Software"},
    {"sector": "Consumer Defensive", "industry": "Packaged Foods"},
    {"sector": "Energy", "industry": "Oil and Gas"},
)
_FIRST, _LAST = date(2021, 1, 4), date(2024, 12, 31)
_INFORMATION_COEFFICIENT = 0.8
_HORIZON = 5
_DAILY_VOLATILITY = 0.27 / np.sqrt(252)
_DAILY_DRIFT = 0.10 / 252
_COMMON_SHARE_OF_NOISE = 0.4
_OVERNIGHT_SHARE_OF_NOISE = 0.2
# A second-order autoregression: half of a tone is left after a week and none after two. A first-order one
# as persistent has a long tail, which would carry planted prices to many times or a fraction of their start.
_TONE_WEIGHTS = (1.7, -0.77)
_TONE_WARM_UP = 100
_HEADLINES_PER_SESSION = {0: 0.1, 1: 0.8, 2: 0.1}
_HEADLINE_NOISE = 0.4
_ROUTINE_HEADLINE_SHARE = 0.1
# An episode holds for the five sessions after it, so this share of daily variance gives the same coefficient.
_EPISODE_SHARE = 1 / (_HORIZON / _INFORMATION_COEFFICIENT**2 - _HORIZON + 1)

_Floats = NDArray[np.float64]


class Signal(StrEnum):
    PLANTED = "planted"
    NONE = "none"
    TANGLED = "tangled"


@dataclass(frozen=True, eq=False)
class SimulatedMarket:
    """Each kind holds a frame for each ticker or macro series, in the shape that `Market` takes."""

    signal: Signal
    seed: int
    bars: Frames = field(repr=False)
    other_kinds: Mapping[str, Frames] = field(repr=False)
    _tones: Mapping[str, pd.Series] = field(repr=False)
    episodes: Mapping[str, list[Episode]] = field(default_factory=dict, repr=False)  # of `tangled` alone
    tickers: tuple[str, ...] = tuple(COMPANY_NAMES)
    first: date = _FIRST
    last: date = _LAST

    @property
    def news(self) -> Frames:
        return self.other_kinds[Kind.NEWS]

    def market(self) -> Market:
        return Market.of(self.bars, self.other_kinds)

    def tone(self, ticker: str) -> pd.Series:
        """The hidden tone at each close. It is never stored: it only measures how well a desk reads."""
        return self._tones[ticker].copy()


def simulate(signal: Signal, seed: int) -> SimulatedMarket:
    if not 0 <= seed < 2**63:
        raise BadInputError(f"the seed {seed} is out of range; give a whole number from 0 to 2^63 - 1")
    sessions = NEW_YORK.sessions(pd.Timestamp(_FIRST), pd.Timestamp(_LAST))
    closes = NEW_YORK.closes(pd.DatetimeIndex(sessions, freq=None, name="date"))["known_at"]
    random = np.random.default_rng(seed)
    if signal == Signal.TANGLED:
        return _tangled(closes, seed, random)
    # No draw depends on the signal, so one seed gives the same news under both.
    tone_share = _planted_tone_share() if signal == Signal.PLANTED else 0.0
    common_noise = random.standard_normal((2, len(closes)))
    bars, news, tones = {}, {}, {}
    for ticker, company in COMPANY_NAMES.items():
        tone = _draw_tone(len(closes), random)
        tones[ticker] = pd.Series(tone, index=closes.index, name="tone")
        bars[ticker] = _draw_bars(closes, tone, tone_share, common_noise, random)
        news[ticker] = _draw_news(closes, tone, company, random)
    return SimulatedMarket(signal, seed, bars, {Kind.NEWS: news} | _draw_the_rest(bars, tones, seed), tones)


def _tangled(closes: pd.Series, seed: int, random: np.random.Generator) -> SimulatedMarket:
    common_noise = random.standard_normal((2, len(closes)))
    bars, news, tones, chatter, episodes = {}, {}, {}, {}, {}
    for ticker, company in COMPANY_NAMES.items():
        episodes[ticker], news[ticker] = draw_episodes(closes, company, random)
        signs = {each.close: float(each.sign) for each in episodes[ticker]}
        tones[ticker] = closes.map(signs).ffill().fillna(0.0).rename("tone")
        bars[ticker] = _draw_bars(closes, tones[ticker].to_numpy(), _EPISODE_SHARE, common_noise, random)
        chatter[ticker] = pd.Series(_draw_tone(len(closes), random))
    kinds = {Kind.NEWS: news} | _draw_the_rest(bars, chatter, seed)
    return SimulatedMarket(Signal.TANGLED, seed, bars, kinds, tones, episodes)


def _draw_the_rest(bars: Frames, tones: Mapping[str, pd.Series], seed: int) -> dict[str, Frames]:
    """Each kind has a generator of its own, so that a change to one leaves the others as they are."""
    posts, statements, trades, book, macro = np.random.default_rng(seed).spawn(5)
    closes = next(iter(bars.values()))["known_at"]
    listed = {"known_at": [closes.iloc[0]], "country": "Simulated", "currency": NEW_YORK.currency}
    kinds: dict[str, dict[str, pd.DataFrame]] = defaultdict(dict)
    for (ticker, company), sector in zip(COMPANY_NAMES.items(), _SECTORS, strict=True):
        kinds[Kind.SOCIAL][ticker] = draw_posts(closes, tones[ticker].to_numpy(), company, posts)
        kinds[Kind.FUNDAMENTALS][ticker] = draw_statements(bars[ticker], statements)
        kinds[PROFILE.name][ticker] = pd.DataFrame(listed | {"name": company} | sector)
        kinds[Kind.INSIDER][ticker] = draw_insider_trades(bars[ticker], trades)
        kinds[Kind.BOOK][ticker] = draw_book(bars[ticker], book)
    kinds[Kind.MACRO] = draw_macro(closes, macro)
    return {
        kind: {name: SHAPES[kind].conform(frame) for name, frame in frames.items()}
        for kind, frames in kinds.items()
    }


def _draw_tone(sessions: int, random: np.random.Generator) -> _Floats:
    tone = random.standard_normal(_TONE_WARM_UP + sessions)
    for day in range(2, len(tone)):
        tone[day] += _TONE_WEIGHTS[0] * tone[day - 1] + _TONE_WEIGHTS[1] * tone[day - 2]
    tone = tone[_TONE_WARM_UP:]
    return np.asarray((tone - tone.mean()) / tone.std())


def _planted_tone_share() -> float:
    """The share s of daily variance that the tone must explain to reach the information coefficient.

    Over h sessions the correlation is sqrt(s) * cov / sqrt(s * var + (1 - s) * h), where cov is the
    covariance of today's tone with the sum of h tones from today, and var is that sum's variance.
    """
    autocorrelation = [1.0, _TONE_WEIGHTS[0] / (1 - _TONE_WEIGHTS[1])]
    while len(autocorrelation) < _HORIZON:
        autocorrelation.append(
            _TONE_WEIGHTS[0] * autocorrelation[-1] + _TONE_WEIGHTS[1] * autocorrelation[-2]
        )
    covariance = sum(autocorrelation)
    variance = sum(autocorrelation[abs(i - j)] for i in range(_HORIZON) for j in range(_HORIZON))
    return _HORIZON / ((covariance / _INFORMATION_COEFFICIENT) ** 2 - variance + _HORIZON)


def _draw_bars(
    closes: pd.Series, tone: _Floats, tone_share: float, common_noise: _Floats, random: np.random.Generator
) -> pd.DataFrame:
    sessions = len(closes)
    own_noise = random.standard_normal((2, sessions))
    noise = np.sqrt(_COMMON_SHARE_OF_NOISE) * common_noise + np.sqrt(1 - _COMMON_SHARE_OF_NOISE) * own_noise
    # Centred, or one seed in four would fall over the four years and not be the rising market of a control.
    noise = (noise - noise.mean(axis=1, keepdims=True)) * _DAILY_VOLATILITY * np.sqrt(1 - tone_share)
    planted = np.append(0.0, tone[:-1]) * _DAILY_VOLATILITY * np.sqrt(tone_share)
    overnight = noise[0] * np.sqrt(_OVERNIGHT_SHARE_OF_NOISE)
    daytime = noise[1] * np.sqrt(1 - _OVERNIGHT_SHARE_OF_NOISE) + planted + _DAILY_DRIFT

    close = random.uniform(60, 180) * np.exp(np.cumsum(overnight + daytime))
    open_ = close / np.exp(daytime)
    wicks = np.exp(np.abs(random.standard_normal((2, sessions))) * 0.4 * _DAILY_VOLATILITY)
    activity = 0.25 * (np.abs(overnight + daytime) / _DAILY_VOLATILITY + random.standard_normal(sessions))
    columns = {
        "open": open_.round(2),
        "high": (np.maximum(open_, close) * wicks[0]).round(2),
        "low": (np.minimum(open_, close) / wicks[1]).round(2),
        "close": close.round(2),
        "volume": (random.uniform(3e6, 9e6) * np.exp(activity)).round(-2),
        "dividend": 0.0,
        "split": 1.0,
        "known_at": closes,
    }
    return pd.DataFrame(columns, index=closes.index)


def _draw_news(closes: pd.Series, tone: _Floats, company: str, random: np.random.Generator) -> pd.DataFrame:
    counts = random.choice(list(_HEADLINES_PER_SESSION), len(closes), p=list(_HEADLINES_PER_SESSION.values()))
    session = np.repeat(np.arange(len(closes)), counts)
    # From 06:00 on a full day to just before the close whose tone the headline expresses.
    before_close = pd.to_timedelta(random.integers(1, 601, len(session)), unit="min")
    expressed = tone[session] + _HEADLINE_NOISE * random.standard_normal(len(session))
    expressed[random.random(len(session)) < _ROUTINE_HEADLINE_SHARE] = 0.0
    news = pd.DataFrame(
        {
            "known_at": pd.DatetimeIndex(closes)[session] - before_close,
            "text": [write_headline(company, value, random) for value in expressed],
        }
    )
    return news.sort_values(["known_at", "text"], ignore_index=True)
