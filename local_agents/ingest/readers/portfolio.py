"""What a user holds, from a table, JSON or TOML."""

import json
import logging
from pathlib import Path
from typing import Any

from local_agents.config import flattened, read_toml, require_shallow, too_deep, validated
from local_agents.errors import BadInputError, naming
from local_agents.ingest.readers.holdings import ALIASES, read_holdings
from local_agents.ingest.tabular.options import NO_OPTIONS, ReadOptions
from local_agents.ingest.tabular.table import read_table
from local_agents.ingest.tabular.text import read_text
from local_agents.market.symbols import normalise_ticker
from local_agents.risk.sizing import Portfolio

_log = logging.getLogger(__name__)


def read_portfolio(path: Path, options: ReadOptions = NO_OPTIONS) -> Portfolio:
    """Several rows for one ticker are lots, and are added up."""
    document = read_toml(path) if path.suffix.lower() == ".toml" else None
    with naming(path):
        if path.suffix.lower() == ".json":
            document = _read_json(path, options)
        if not isinstance(document, dict):
            table = read_table(path, ALIASES, options)
            document = read_holdings(table)
            for warning in table.warnings:
                _log.warning(f"{path}: {warning}")
        if unknown := sorted(document.keys() - Portfolio.model_fields):
            raise BadInputError(
                f"{unknown[0][:40]!r} is not one of {', '.join(Portfolio.model_fields)}; rename it"
            )
        if isinstance(document.get("positions"), dict):
            document["positions"] = flattened(document["positions"])  # TOML reads BRK.B as B within BRK
        written = validated(Portfolio, document)
        positions: dict[str, float] = {}
        for name, shares in written.positions.items():
            positions[normalise_ticker(name)] = positions.get(normalise_ticker(name), 0) + shares
    return written.model_copy(update={"positions": {name: n for name, n in positions.items() if n}})


def _read_json(path: Path, options: ReadOptions) -> Any:
    try:
        return require_shallow(json.loads(read_text(path, options)), "it")
    except RecursionError as error:
        raise too_deep("it") from error
    except ValueError as error:
        raise BadInputError(f"it is not valid JSON ({error}); correct the file") from error
