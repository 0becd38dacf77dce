"""A scripted market and model in which debate helps only when volatility is high.

Each Friday a headline tells which way the coming week drifts. Its tone, which is all that the analyst reads,
is right 72% of the time if strong and 58% if mild. Its footnote is read only by the facilitator. In a calm
week the footnote repeats the tone, so a round changes nothing. In a stormy week it is right 90% of the time.
"""

import json
import math
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from local_agents.backtest.window import Window
from local_agents.config import with_values
from local_agents.desk.roster import Roster
from local_agents.desk.runner import DeskRunner
from local_agents.llm.model import Call, Model, Reply, Results, Score
from local_agents.llm.model_files.profiles import ModelSettings
from local_agents.llm.pool import ModelPool
from local_agents.market.view import Market
from local_agents.settings import Settings
from tests.scripted import fitting_json, info_of

TICKERS = ("SIM-A", "SIM-B", "SIM-C", "SIM-D")
_CALM_DAILY, _STORMY_DAILY = 0.01, 0.02
_STORM_STARTS, _STORM_ENDS = 1 / 36, 1 / 12  # chances in a week: a quarter of the weeks are stormy
_DRIFT = 0.5  # of the week's deviation
_TONES = {"superb": 0.72, "decent": 0.58, "soft": 0.42, "dismal": 0.28}
_FOOTNOTES = {"sound": 0.9, "rotten": 0.1}
_DEBATE_TOKENS, _OTHER_TOKENS = 900, 20  # for the facilitator's call, and for any other
_WARM_UP_WEEKS, _GAP_WEEKS = 56, 2

# By the figures above, a round on every decision adds about 1.4 to Sharpe. At this price, then, always and
# never debating are about as good as each other, and only knowing when to debate can beat them.
SETTINGS = with_values(
    Settings(),
    {
        "learning.token_price": 1.4,
        "analysts.weights": {"fundamental": 0, "sentiment": 0, "technical": 0},
        "analysts.news_days": 3,
        "analysts.tool_steps": 0,
        "desk.prose": "never",
        "reasoning": dict.fromkeys(("analysts", "debate", "trader", "review"), "never"),
        "debate.judge_weight": 1,
        "trader.horizon": 5,
        "review.rounds": 0,
        "limits.allow_short": True,
    },
)


def stormy_market(seed: int, decisions: int) -> tuple[Market, Window, Window]:
    """The market, and two windows of that many decisions each."""
    half = decisions // len(TICKERS)
    weeks, random = _WARM_UP_WEEKS + 2 * half + _GAP_WEEKS, np.random.default_rng(seed)
    days = pd.bdate_range("2001-01-01", periods=5 * weeks, name="date").as_unit("ns")
    made = {ticker: _ticker(random, days) for ticker in TICKERS}
    first, second = (
        Window(first=days[5 * week].date(), last=days[5 * (week + half) - 1].date())
        for week in (_WARM_UP_WEEKS, weeks - half)
    )
    return Market(*({ticker: made[ticker][part] for ticker in made} for part in (0, 1))), first, second


def _ticker(random: np.random.Generator, days: pd.DatetimeIndex) -> tuple[pd.DataFrame, pd.DataFrame]:
    stormy, returns, headlines = False, [], []
    for _ in range(len(days) // 5):
        stormy = random.random() < (1 - _STORM_ENDS if stormy else _STORM_STARTS)
        rises, (right, wrong) = (
            random.random() < 0.5,
            [("superb", "dismal"), ("decent", "soft")][random.integers(2)],
        )
        tone = right if (random.random() < _TONES[right]) == rises else wrong
        sound = (random.random() < _FOOTNOTES["sound"]) == rises
        footnote = ("sound" if sound else "rotten") if stormy else tone
        headlines.append(f"Company sales look {tone} while its accounts look {footnote}")
        drift = _DRIFT / math.sqrt(5) * (1 if rises else -1)
        returns += list((_STORMY_DAILY if stormy else _CALM_DAILY) * random.normal(drift, 1, 5))
    close = 100 * np.cumprod(1 + np.array(returns))
    open_, closes_at = np.append(100, close[:-1]), days.tz_localize("UTC") + pd.Timedelta(hours=21)
    bars = {"open": open_, "high": np.maximum(open_, close), "low": np.minimum(open_, close), "close": close}
    news = {"text": headlines[1:], "known_at": closes_at[4:-1:5] - pd.Timedelta(hours=4)}
    return pd.DataFrame(bars | {"volume": 1e9, "known_at": closes_at}, index=days), pd.DataFrame(news)


class FootnoteReader:
    """Gives each anchor its due answer, once, so calibration leaves its scores as they are.

    Some anchors are real prompts too, and then get another answer. So it is no true `Model`, and must
    not be cached.
    """

    info = info_of("footnote-reader")

    def __init__(self) -> None:
        questions = (each for role in Roster(SETTINGS).configs for each in role.prompts.calibrated.values())
        self._anchors = {(prompt, each.lead): due for each in questions for prompt, due in each.anchors}

    async def run(self, calls: Sequence[Call]) -> Results:
        for place, call in enumerate(calls):
            tokens = _DEBATE_TOKENS if "a debate about" in call.prompt else _OTHER_TOKENS
            if isinstance(call, Score):
                second = self._anchors.pop((call.prompt, call.lead), None) or self._probability(call)
                scores = (math.log(1 - second), math.log(second), 2 if second == 0.5 else -9)
                yield place, Reply(tokens, log_probabilities=scores[: len(call.labels)])
            else:
                yield place, Reply(tokens, text=fitting_json(json.loads(call.schema)))

    def _probability(self, call: Score) -> float:
        if verdict := re.search(r"verdict is [a-z ]*(positive|negative)", call.prompt):
            return 0.9 if verdict[1] == "positive" else 0.1
        headlines = re.findall(r"sales look (\w+) while its accounts look (\w+)", call.prompt)
        if headlines and call.labels[1] in ("positive", "good"):
            return (_TONES | _FOOTNOTES)[headlines[-1]["You judge" in call.prompt]]
        return 0.2 if call.labels == ("low", "high") and call.lead == "The risk is" else 0.8


def scripted_desk(quick: Model | None = None, deep: Model | None = None) -> DeskRunner:
    """By default with one `FootnoteReader` in both tiers."""
    quick = quick or FootnoteReader()
    models = {"quick": quick, "deep": deep or quick}
    settings = ModelSettings(profile="cpu", quick="quick", deep="deep")
    return DeskRunner(ModelPool(lambda name, *_: models[name], settings, cache=None))
