"""The news agent: searches the headlines, searches again if it must, and reads the tone of what it found."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from local_agents.ask.calling import write_call
from local_agents.ask.headline_search import SEARCH_NEWS, Query, search_news
from local_agents.ask.inquiry import Inquiry
from local_agents.ask.mcp.results import Headline, NewsSearch
from local_agents.ask.parse.periods import EARLIEST, Period, rolling
from local_agents.desk.prompt_sets import load_prompts
from local_agents.llm.client import Client
from local_agents.llm.tool_loop import Observation, ToolCall, use_tools
from local_agents.market.store.market_store import MarketStore

Seen = Observation[NewsSearch]
Tones = dict[Headline, float]

_AGENT, _TOOL = "news agent", "search_news"


@dataclass
class NewsAgent:
    inquiry: Inquiry
    client: Client
    store: MarketStore
    seen: list[Seen] = field(default_factory=list)

    async def search(self, ticker: str, period: Period | None, topic: str) -> NewsSearch:
        """Further and further back, if no period was given. It never drops the topic."""
        today = self.inquiry.today
        longer = [rolling(today, "year"), Period(EARLIEST, today)] if topic else [rolling(today, "month")]
        periods = [period] if period else [rolling(today, "week"), *longer]
        found = await self.first_found(ticker, [(each, topic) for each in periods])
        if period or topic or not found.latest:
            return found
        last = await self.first_found(ticker, [(rolling(found.latest, "week"), "")])
        return last.model_copy(update={"note": f"No headline on {ticker} is stored after {found.latest}."})

    async def first_found(self, ticker: str, tries: Sequence[tuple[Period, str]]) -> NewsSearch:
        """The loop: each search is made only if the one before it found nothing."""
        calls = [_call(ticker, *each) for each in tries]

        def results(seen: Sequence[Seen]) -> list[NewsSearch]:
            return [each.result for call in calls for each in seen if each.call == call]

        async def propose(seen: Sequence[Seen]) -> ToolCall | None:
            if any(each.headlines for each in results(seen)):
                return None
            untried = [call for call in calls if all(call != each.call for each in seen)]
            return await write_call(
                self.inquiry, self.client, _AGENT, {_TOOL: SEARCH_NEWS}, untried[:1], seen
            )

        async def execute(call: ToolCall) -> NewsSearch:
            work = asyncio.to_thread(search_news, self.store, self.inquiry, Query(**call.arguments))
            return await self.inquiry.record(_AGENT, _TOOL, call.arguments, work)

        self.seen = await use_tools(propose, execute, len(calls), self.seen)
        return next((each for each in results(self.seen) if each.headlines), results(self.seen)[-1])

    async def read(self, found: NewsSearch) -> Tones:
        """The chance that each headline is good news, as the desk's news analyst reads it."""
        prompts = load_prompts(["news_analyst"], None)

        async def tone(headline: Headline) -> float:
            prompt = prompts.prompt(prompts.questions["reading"], headline.text)
            work = self.client.score(prompt, prompts.calibrated["reading", False])
            inputs = {"model": self.client.name, "prompt": prompt}
            return (await self.inquiry.record(_AGENT, "score", inputs, work)).probability

        return dict(zip(found.headlines, await asyncio.gather(*map(tone, found.headlines)), strict=True))


def _call(ticker: str, period: Period, topic: str) -> ToolCall:
    arguments = {"ticker": ticker, "start": str(period.first), "end": str(period.last)}
    return ToolCall(_TOOL, arguments | ({"topic": topic} if topic else {}))
