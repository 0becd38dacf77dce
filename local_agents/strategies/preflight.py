"""What a user should hear before model time is spent."""

import logging
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from statistics import fmean

from local_agents.desk.roles import label
from local_agents.desk.roster import Roster
from local_agents.desk.runner import DeskRunner
from local_agents.desk.settings import DeskSettings
from local_agents.evidence.options import EvidenceOptions
from local_agents.evidence.texts.identity import Identity
from local_agents.market.kinds import Kind
from local_agents.market.view import Market, MarketView
from local_agents.progress.reporting import counted

_log = logging.getLogger(__name__)
_MOST_LISTED = 10
_LACKS = {"headlines": "no news", "posts": "no posts", "growth": "no statements", "price_moves": "no prices"}


def report_coverage(
    desk: DeskRunner, roster: Roster, views: Sequence[MarketView]
) -> dict[str, dict[str, float]]:
    """For each analyst and ticker, the share of the views in which its first tool finds something."""
    shares, warnings, ticker_of = {}, [], attrgetter("ticker")
    by_ticker = {ticker: list(own) for ticker, own in groupby(sorted(views, key=ticker_of), ticker_of)}
    # Ticker by ticker, so that the pace does not change with the analyst.
    with counted("Gathering evidence", sorted(views, key=ticker_of), "decisions") as due:
        has_data = {
            view: [desk.gather(each, view).has_main_evidence for each in roster.analysts] for view in due
        }
    _log.info("Share of the decisions for which each analyst has data:")
    for place, analyst in enumerate(roster.analysts):
        role, main_tool = analyst.config.role, analyst.toolkit.standard[0].name
        found = {ticker: fmean(has_data[view][place] for view in own) for ticker, own in by_ticker.items()}
        shares[role] = found
        shown = found if len(found) <= _MOST_LISTED else {f"{len(found)} tickers": fmean(found.values())}
        _log.info(f"  {label(role):<20} " + "  ".join(f"{name} {share:.0%}" for name, share in shown.items()))
        if thin := [ticker for ticker, share in found.items() if share < 0.5]:
            lack = _LACKS.get(main_tool, f"nothing from {main_tool}")
            more = len(thin) - _MOST_LISTED
            names = ", ".join(thin[:_MOST_LISTED]) + f" and {more} more" * (more > 0)
            warnings.append(
                f"The {label(role)} has {lack} for over half of the "
                f"window for {names}. It abstains there, or counts for little."
            )
    for warning in warnings:
        _log.warning(
            f"{warning} Import more, or move the window; `local-agents data list` shows what is stored."
        )
    return shares


def warn_of_unmasked(market: Market, settings: DeskSettings) -> None:
    options = EvidenceOptions(aliases=settings.desk.aliases)
    for ticker in market.tickers if settings.desk.mask_identity else ():
        latest = market.view(ticker, market.bars(ticker)["known_at"].iloc[-1])
        has_text = len(market.rows(ticker, Kind.NEWS)) or len(market.rows(ticker, Kind.SOCIAL))
        if has_text and not Identity.of(latest, options).names:
            _log.warning(
                f"No company name is known for {ticker} or found in its headlines, so they give it "
                "away. Add one: "
                f"""--set 'desk.aliases={{"{ticker}"=["NAME"]}}'"""
            )
