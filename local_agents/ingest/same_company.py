"""Whether a file of statements is about the company whose ticker it is given."""

import re
import unicodedata

import pandas as pd

from local_agents.errors import BadInputError
from local_agents.evidence.texts.identity import listed_names
from local_agents.ingest.readers.result import Reading
from local_agents.ingest.readers.ticker_spellings import as_ticker, spellings_of, symbol_of
from local_agents.market.calendar.exchanges import exchange_of

# Legal forms and small words, which sources add and drop at will.
_FILLERS = frozenset(
    """the and of com inc incorporated corp corporation co company companies cos ltd limited plc llc lp
    ag se sa nv ab asa spa oyj holding holdings group""".split()  # noqa: SIM905
)
# The SEC adds a state, as in BANK OF AMERICA CORP /DE/, and vendors a class of shares.
_ENDING = re.compile(r"\s*[/\\]\s?\w+[/\\]?$|\(.*\)|\b(class [a-c]|common stock|ordinary shares|ad[rs])\b.*")
_FIGURE = ["metric", "start", "end"]


def require_same_company(
    ticker: str,
    stored_profiles: pd.DataFrame,
    reading: Reading,
    stored_statements: pd.DataFrame | None = None,
) -> None:
    """Refuse statements that are plainly another company's. The stored ones show a mere change of name."""
    if reading.marked and not any(_is_same_issuer(name, ticker) for name in reading.marked):
        other = reading.marked[0]
        raise BadInputError(
            f"its statements are marked {other}, not {ticker}; give --ticker {other}, "
            "or --replace if that is the same company"
        )
    name = next(reversed(_names(reading.profile)), "")
    if not name or _stands_for(name, ticker):
        return
    known = [*reversed(_names(stored_profiles)), *listed_names().get(ticker, ())]
    if known := [each for each in known if not _stands_for(each, ticker)]:
        if any(_may_be_same(name, each) for each in known) or _is_renamed(reading.rows, stored_statements):
            return
        raise BadInputError(
            f"its statements are of {name[:80]!r}, but {ticker} is {known[0][:80]!r}; give that company's "
            "own --ticker, or --replace if the two are the same"
        )
    owners = [each for each, names in listed_names().items() if _words(name) in map(_words, names)]
    # Abroad, the same company has other tickers.
    owners = [each for each in owners if exchange_of(each) == exchange_of(ticker)]
    if owners and not reading.marked and not any(_is_same_issuer(each, ticker) for each in owners):
        raise BadInputError(
            f"its statements are of {name[:80]!r}, which is {owners[0]}, not {ticker}; "
            f"give --ticker {owners[0]}, or --replace if that is the same company"
        )


def _is_same_issuer(name: str, ticker: str) -> bool:
    """Another spelling or class of shares. A filer's number or an ISIN cannot be told from the ticker."""
    if spellings_of(ticker, [name]) or name in listed_names().get(ticker, ()):
        return True
    if name.isdecimal():
        return not symbol_of(ticker).isdecimal()
    if as_ticker(name) is None or re.fullmatch(r"[A-Z]{2}\w{9}\d", name):
        return True
    return re.split(r"[-.]", name)[0] == re.split(r"[-.]", ticker)[0]


def _names(profiles: pd.DataFrame | None) -> list[str]:
    return [] if profiles is None or profiles.empty else [name for name in profiles["name"] if name]


def _stands_for(name: str, ticker: str) -> bool:
    """Some tables have the ticker where the name should be."""
    return name.isupper() and bool(spellings_of(ticker, [name]))


def _words(name: str) -> list[str]:
    bare = _ENDING.sub("", unicodedata.normalize("NFKD", name.casefold())).replace(".com", "")
    words = re.findall(r"[^\W_]+", re.sub("[.'\u2019\u0300-\u036f]", "", bare))
    return [word for word in words if word not in _FILLERS] or words


def _may_be_same(one: str, other: str) -> bool:
    """In any order, abbreviated, or with a word more: LILLY ELI, Intl Paper, IBM, Cisco Systems."""
    short, long = sorted((_words(one), _words(other)), key=len)
    joined = "".join(short)
    if joined.isascii() != "".join(long).isascii():  # Names in two scripts cannot be compared.
        return True
    if joined in ("".join(long), "".join(long[:-1]), "".join(word[0] for word in long)):
        return True
    return len(long) - len(short) <= 1 and all(
        any(word == each or (len(short) > 1 and _abbreviates(word, each)) for each in long) for word in short
    )


def _abbreviates(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    return re.match(".*".join(short[:12]), long[:30]) is not None


def _is_renamed(rows: pd.DataFrame, stored: pd.DataFrame | None) -> bool:
    """A name is the one of its file's day, so after a change the same figures come with later filings."""
    if stored is None or stored.empty or rows["known_at"].max() == stored["known_at"].max():
        return False
    both = rows.merge(stored, on=_FIGURE)
    agreeing = (
        both.assign(same=both["value_x"] == both["value_y"]).groupby(_FIGURE, dropna=False)["same"].any()
    )
    return bool(agreeing.mean() > 0.5)
