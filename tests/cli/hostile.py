"""Headlines and model prose that would act, if a page, a terminal or a spreadsheet let them."""

from dataclasses import replace

from local_agents.market.kinds import Kind
from local_agents.market.store.market_store import MarketStore
from tests.scripted import WordCounter

MARKUP = "</details><script>document.title='run'</script><iframe src=frame></iframe>{{ 7*7 }}"
HEADLINE = f"=SUM(A1) profit rose {MARKUP} \x1b[2J\x9b1m\u202e"
PROSE = "<img src=picture onerror=alert(1)> \u202ehonest"


class Heckler(WordCounter):
    def answer(self, call):
        reply = super().answer(call)
        return replace(reply, text=reply.text.replace("of the facts", PROSE)) if reply.text else reply


def plant_headline(home, planted):
    """Every headline of SIM-A, stored as it is: the importer would have cleaned it a little."""
    news = dict(planted.news)
    news["SIM-A"] = news["SIM-A"].assign(text=HEADLINE)
    hostile = replace(planted, other_kinds=planted.other_kinds | {Kind.NEWS: news})
    MarketStore(home / "data" / "market.sqlite").replace_simulation(hostile)
