"""What a report says of the tickers, data and models that its result was made from."""

from collections.abc import Iterator, Sequence

from local_agents.backtest.provenance import Provenance
from local_agents.report.blocks import Source

_TICKERS_IN_TITLE = 6


def tickers_text(tickers: Sequence[str]) -> str:
    return ", ".join(tickers) if len(tickers) <= _TICKERS_IN_TITLE else f"{len(tickers):,} tickers"


def tickers_source(tickers: Sequence[str]) -> Source:
    return Source("Tickers", " ".join(tickers), page_only=len(tickers) <= _TICKERS_IN_TITLE)


def run_sources(run_id: str, provenance: Provenance) -> Iterator[Source]:
    yield tickers_source(provenance.tickers)
    yield Source("MLflow run", run_id)
    yield Source("Data, SHA-256", provenance.data_sha256, page_only=True)
    for tier, digest in provenance.digests.items():
        yield Source(f"{tier.capitalize()} model, SHA-256", digest, page_only=True)
