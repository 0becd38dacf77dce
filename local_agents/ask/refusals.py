"""What an answer says of a part that it cannot answer."""

from collections.abc import Sequence

from local_agents.ask.inquiry import Inquiry
from local_agents.ask.parse.companies import near_miss
from local_agents.ask.parse.requests import Fault, Part, Unanswered
from local_agents.ask.wording import joined
from local_agents.market.symbols import is_simulated
from local_agents.wording import listed

ABILITIES = (
    "From stored data it can give prices and volumes; returns, highs and lows, distance from the high, "
    "volatility, drawdown, Sharpe ratio, beta and correlation; P/E, price to sales, price to book, market "
    "value and dividend yield; a whole company's revenue, profit, earnings a share and margins; rankings by "
    "these; insiders' trades; headlines; and why the desk decided as it did."
)
_MOST_LISTED = 12
REASONS = {
    Fault.UNKNOWN_WORDS: "it has no figure, and no stored company, that fits {words}",
    Fault.COMBINATION: "it has no figure that takes {words} into account",
    Fault.NO_SUBJECT: "this is not a question about a figure, a headline or a decision that it has",
    Fault.FORECAST: "the stored data holds no forecast or estimate, and it gives no advice",
    Fault.OTHER_SOURCE: "it reads headlines, and not {words}",
    Fault.PERIOD: "it cannot give that figure for {words}; name dates, or a whole quarter or year",
    Fault.NO_PAIR: "a correlation needs two to five stored tickers, or one to rank the others against",
    Fault.MEMBERSHIP: "the members of {words} are not stored; it can rank all the stored tickers",
}


def refusal(inquiry: Inquiry, part: Part, unanswered: Unanswered) -> str:
    words = listed([f'"{each}"' for each in unanswered.words]) if unanswered.words else ""
    meant = near_miss(" ".join(unanswered.words), inquiry.names)
    hint = f"Did you mean {meant}?" if meant and meant not in inquiry.tickers else ""
    if unanswered.fault is Fault.ASIDE:
        return joined([f'"{part.text}" is not taken into account.', hint])
    alone = len(inquiry.parts) == 1
    if unanswered.fault is Fault.NO_COMPANY:
        called = f"No stored company is called {listed(unanswered.words)}." if words else ""
        subject = "The question" if alone else f'"{part.text}"'
        return joined([f"{subject} names no company that is stored.", called, hint or _holdings(inquiry)])
    subject = "that" if alone else f'"{part.text}"'
    fault = unanswered.fault
    if fault is Fault.UNKNOWN_WORDS and alone and not inquiry.mentions:
        fault = Fault.NO_SUBJECT
    elif fault is Fault.NO_SUBJECT and words and inquiry.mentions:
        fault = Fault.UNKNOWN_WORDS
    reason = REASONS[fault].format(words=words)
    return joined([f"`ask` cannot answer {subject}: {reason}.", hint])


def not_stored(inquiry: Inquiry, tickers: Sequence[str]) -> str:
    """For tickers that the question names and the store lacks."""
    indices = {
        each.ticker: inquiry.question[each.start : each.end] for each in inquiry.mentions if each.index
    }
    names = [
        f"the {indices[each]} (an index, which {each} tracks)" if each in indices else each
        for each in tickers
    ]
    cure = "simulate --signal planted" if is_simulated(tickers[0]) else f"fetch {' '.join(tickers)}"
    return f"No daily prices or news are stored for {listed(names)}; `local-agents data {cure}` gets them."


def _holdings(inquiry: Inquiry) -> str:
    stored = list(inquiry.names)
    return f"The store holds {listed(stored[:_MOST_LISTED] + ['others'] * (len(stored) > _MOST_LISTED))}."
