import pytest

from local_agents.ingest.importer import import_file
from local_agents.ingest.tabular.options import ReadOptions
from local_agents.market.kinds import Kind
from local_agents.market.store.market_store import MarketStore


@pytest.fixture
def store(tmp_path):
    return MarketStore(tmp_path / "data" / "market.sqlite")


@pytest.fixture
def import_text(store, tmp_path):
    """Save text or bytes as a file and import it."""

    def run(content, kind=Kind.PRICES, ticker="ACME", name="upload.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return import_file(store, path, kind, ticker, ReadOptions(**options))

    return run
