"""Decisions with every probability scripted."""

import asyncio

import pandas as pd

from local_agents.config import with_values
from local_agents.desk.desk import Desk
from local_agents.desk.memo import MemoizedModels
from local_agents.desk.settings import DeskSettings
from local_agents.llm.model import Tier
from local_agents.market.view import Market
from tests.scripted import ScriptedClient

AT = pd.Timestamp("2023-06-09 20:00", tz="UTC")
BULLISH = {
    **dict.fromkeys(("reading", "together", "lean", "outlook", "alone", "approval", "concession"), 0.8),
    **dict.fromkeys(("timing", "reach", "duration", "size"), 0.8),
    **dict.fromkeys(("impact", "subject"), 0.5),
    **dict.fromkeys(("risk", "stop", "horizon"), 0.3),
}
BEARISH = dict.fromkeys(("reading", "together", "lean", "outlook", "alone"), 0.05)
PROSE = {"desk.prose": "always"}
REASONING = {"reasoning": dict.fromkeys(("analysts", "debate", "trader", "review"), "always")}
NEWS_ALONE = {"analysts.weights": {"fundamental": 0, "sentiment": 0, "technical": 0}}


def settings_of(values=None):
    return with_values(DeskSettings(), values or {})


def run(view, settings=None, desk=None, **script):
    models = MemoizedModels({tier: ScriptedClient(tier.value, **BULLISH | script) for tier in Tier})
    return asyncio.run(Desk(settings_of(settings), models, **desk or {}).decide(view))


def news_view(planted, *stories, ticker="SIM-A"):
    """Prices, and headlines that are each given as its age in days and its text."""
    news = pd.DataFrame(
        [(AT - pd.Timedelta(days=age), text) for age, text in sorted(stories, reverse=True)],
        columns=["known_at", "text"],
    )
    return Market({ticker: planted.bars["SIM-A"]}, {ticker: news}).view(ticker, AT)


def by_words(default, **words):
    """A score by a word of the evidence."""
    return lambda prompt: next((score for word, score in words.items() if word in prompt), default)


def steps_of(decision, role, task=None):
    return [step for step in decision.steps if step.role == role and task in (None, step.task)]


def last_round(decision, role):
    return max((step.round for step in steps_of(decision, role)), default=0)


def by_role(default, **words):
    """A score by a word of the role's brief: `news`, `posts`, `technical`, `financial` or `fund`."""
    return lambda prompt: next(
        (score for word, score in words.items() if word in prompt.split("\n")[0]), default
    )
