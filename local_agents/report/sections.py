"""What more than one kind of page shows."""

from local_agents.backtest.provenance import Provenance
from local_agents.report.findings import lean_lines, process_lines, roles_note, roles_table
from local_agents.report.html import Aside, Block, Prose
from local_agents.strategies.diagnostics import Diagnostics

METRICS = (
    "After costs. CR is the cumulative return, AR the annual return and MDD the maximum drawdown. "
    "A dash is undefined, as for a run that stayed in cash."
)

_TICKERS_IN_TITLE = 6


def tickers_text(provenance: Provenance) -> str:
    tickers = provenance.tickers
    return ", ".join(tickers) if len(tickers) <= _TICKERS_IN_TITLE else f"{len(tickers):,} tickers"


def process_blocks(process: Diagnostics) -> list[Block]:
    blocks: list[Block] = [Prose([*process_lines(process), *lean_lines(process)])]
    if process.lean:
        blocks.append(Aside("p is a decision's final lean: how far its evidence points up, from 0 to 1."))
    return [*blocks, roles_table(process), Aside(roles_note(process))] if process.roles else blocks


def sources(run_id: str, provenance: Provenance) -> dict[str, str]:
    return {
        "MLflow run": run_id,
        "Tickers": " ".join(provenance.tickers),
        "Data, SHA-256": provenance.data_sha256,
        **{f"{tier.capitalize()} model, SHA-256": digest for tier, digest in provenance.digests.items()},
    }
