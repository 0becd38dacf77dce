"""The last days' headlines or posts as stories, weighed by their form, their age and how widely they ran."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from local_agents.evidence.facts import Evidence, Figures, Finding, Source, facts_of, faded
from local_agents.evidence.options import EvidenceOptions
from local_agents.evidence.texts.language import usual_language
from local_agents.evidence.texts.quotes import Quote
from local_agents.evidence.texts.stories import stories_of
from local_agents.market.kinds import Kind
from local_agents.market.view import MarketView

MOST_READ = 2000
_EVER = pd.Timestamp("1700-01-01", tz="UTC")
_UNNAMED = 0.1  # the weight of a story that does not name the company, in a feed whose stories do
_MOST_BREADTH = 2.0


class TextWindow:
    """`rows` are the newest of `count`. `note` says when some are unread, or there are none."""

    def __init__(self, view: MarketView, kind: Kind, days: int) -> None:
        read, self._noun = (view.news, "headlines") if kind is Kind.NEWS else (view.posts, "posts")
        rows = read(view.at - pd.Timedelta(days=days))
        self.count, self.note = len(rows), ""
        if self.count > MOST_READ:
            rows = rows.iloc[-MOST_READ:]
            self.note = f"Only the newest {MOST_READ} of {self.count} {self._noun} were read."
        elif not self.count and len(earlier := read(_EVER)):
            age = view.at - earlier["known_at"].iloc[-1]
            self.note = f"No {self._noun} in the last {days} days; the newest is {age.days} days old."
        elif not self.count:
            self.note = f"No {self._noun} are known yet."
        self.rows, self.source = rows, Source.of(kind, rows)
        self._known = rows["known_at"].to_numpy("M8[s]")
        self._ages = ((view.at.to_datetime64() - self._known) / np.timedelta64(1, "D")).tolist()

    def evidence(
        self,
        prefix: str,
        quotes: Sequence[Quote | None],
        options: EvidenceOptions,
        figures: Callable[[int], Figures],
        revised: Callable[[Quote, Finding], Finding] = lambda _, finding: finding,
    ) -> Evidence:
        """`quotes` has one for each row, or None to pass over it. `figures` is given a row's position."""
        heard = [each if each and not each.gives_orders else None for each in quotes]
        usual = usual_language([each.languages for each in heard if each])
        unnamed = _UNNAMED if any(each and each.named for each in heard) else 1.0
        stories = []
        for tellings in stories_of(heard):
            told = [(at, quote) for at in tellings if (quote := heard[at])]
            # The first telling stands for the story, so that later ones do not make a model read it again.
            at, quote = next((each for each in told if each[1].named), told[0])
            breadth = min(1 + math.log2(len(told)) / 2, _MOST_BREADTH)
            freshness = faded(self._ages[tellings[-1]], options.half_life_days)
            weight = quote.weight * (1 if quote.named else unnamed) * breadth * freshness
            stories.append((weight, at, quote, tellings, freshness))
        stories.sort(key=lambda story: story[:2], reverse=True)
        findings = []
        for weight, at, quote, tellings, freshness in stories[: options.stories or None]:
            shown = {**figures(at), "known_at": f"{self._known[at]}Z", **quote.figures(len(tellings), usual)}
            finding = Finding(
                quote.text, shown | {"freshness": freshness}, None, weight, self._ages[tellings[0]]
            )
            findings.append(revised(quote, finding))
        notes = [self.note]
        if orders := [each.text for each in quotes if each and each.gives_orders]:
            notes.append(
                f'Left out for giving orders: {len(orders)} of the {self._noun}, the last "{orders[-1]}".'
            )
        elif quotes and not stories:
            notes.append(f"The recent {self._noun} are all reposts, spam or empty.")
        return Evidence(
            facts=facts_of(prefix, findings),
            cut=len(stories) - len(findings) + self.count - len(quotes),
            note=" ".join(filter(None, notes)),
            sources=(self.source,),
        )


@lru_cache(maxsize=8)  # several tools read one view in a row
def text_window(view: MarketView, kind: Kind, days: int) -> TextWindow:
    return TextWindow(view, kind, days)
