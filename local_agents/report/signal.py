"""The report of measured signals."""

from collections.abc import Iterator
from decimal import Decimal

from local_agents.desk.roles import label
from local_agents.report.blocks import Aside, Block, Charts, Prose, Report, Section, Source, Table
from local_agents.report.charts.drawing import Chart
from local_agents.report.charts.signal import cumulative_ic_chart, decay_chart, quantiles_chart
from local_agents.report.provenance import run_sources, tickers_text
from local_agents.report.terminal import usage_line
from local_agents.signals.analysis import SignalFigures
from local_agents.signals.ic import LEAN, VOTE
from local_agents.signals.result import RecordedSignals

_EXPLAINED = (
    "The IC is the mean, over dates, of Spearman's correlation between the scores and the total return from "
    "the next open to the horizon's last close. Its t allows for horizons that overlap. The spread is the "
    "top quantile's return less the bottom's, before costs. Turnover is the share of the top quantile that "
    "is new on a date."
)
_OF_THE_DESK = (
    "The vote is the analysts' weighted view, and the lean is what the debate made of it. Among several "
    "signals, one often reaches a t of 2 by chance."
)


def signal_report(result: RecordedSignals) -> Report:
    figures = {label(name): each.figures for name, each in result.signals.items()}
    main, desk, window = figures[result.name], result.desk, result.window

    def over_time() -> Iterator[Chart]:
        if ics := {label(name): each.ic for name, each in result.signals.items() if len(each.ic)}:
            yield cumulative_ic_chart(ics)

    def of_main() -> Iterator[Chart]:
        if main.spread is not None:
            yield quantiles_chart(result.name, main.quantiles, result.horizon)
            yield decay_chart(result.name, main.decay)

    explained = Aside(f"{_EXPLAINED} {_OF_THE_DESK}" if result.decisions else _EXPLAINED)
    overview: list[Block] = [
        Prose([_finding(result.name, main), *_analysts(result)]),
        _summary(figures),
        explained,
        Charts(over_time),
    ]
    detail: list[Block] = [Charts(of_main), _quantiles(figures, result.quantiles), _decay(figures)]
    record = [Source("Full record", desk.path)] if desk.path else []
    return Report(
        kind="Signal",
        title=f"{result.title} on {tickers_text(result.provenance.tickers)}",
        subtitle=f"{window.first} to {window.last}, returns over {_bars(result.horizon)}",
        simulated=result.provenance.simulated,
        path=result.report,
        sections=[Section("Information coefficient", overview), Section("Quantiles and decay", detail)],
        warnings=[each for each in (*result.flags, desk.notice) if each],
        remarks=[usage_line(desk.usage)] if desk.path else [],
        sources=[*run_sources(result.run_id, result.provenance), *record],
    )


def _finding(name: str, figures: SignalFigures) -> str:
    if figures.ic is None:
        return f"There is no IC for the {name}: on no date do three tickers differ in both score and return."
    found = f"The IC of the {name} is {figures.ic:.3f} over {figures.dates:,} date{'s' * (figures.dates > 1)}"
    if figures.ic_interval is None:
        return f"{found}. A t-statistic needs at least three whole horizons, and an IC that varies."
    low, high = figures.ic_interval
    ranking = "better than" if low > 0 else "worse than" if high < 0 else "not to be told from"
    return f"{found}, with a 90% interval of {low:.3f} to {high:.3f}: a ranking {ranking} chance."


def _analysts(result: RecordedSignals) -> Iterator[str]:
    own = {label(name): each.figures for name, each in result.signals.items() if name not in (LEAN, VOTE)}
    tested = {name: each.ic_interval for name, each in own.items() if each.ic_interval}
    if not (result.decisions and tested):
        return
    if better := [name for name, (low, _) in tested.items() if low > 0]:
        yield (
            f"Of {len(tested)} tested, these ranked better than chance: {', '.join(better)}. One in twenty "
            "does so by luck, so confirm it on other days."
        )
    else:
        yield "No analyst ranked better than chance."


def _summary(figures: dict[str, SignalFigures]) -> Table:
    headings = ("signal", "IC", "t", "dates with\nIC > 0 %", "spread %", "spread\nt", "turnover %")
    rows = [
        [
            *(name, _fine(each.ic), each.ic_t, _percent(each.ic_positive, 0)),
            *(_percent(each.spread), each.spread_t, _percent(each.turnover, 0), each.dates, each.scores),
        ]
        for name, each in figures.items()
    ]
    return Table((*headings, "dates", "scores"), rows, lead=True)


def _quantiles(figures: dict[str, SignalFigures], count: int) -> Table:
    headings = [f"Q{number}" for number in range(1, count + 1)]
    rows = [[name, *map(_percent, each.quantiles)] for name, each in figures.items()]
    return Table(
        ("mean return %", f"lowest\n{headings[0]}", *headings[1:-1], f"highest\n{headings[-1]}"),
        rows,
        lead=True,
    )


def _decay(figures: dict[str, SignalFigures]) -> Table:
    horizons = [_bars(each.horizon) for each in next(iter(figures.values())).decay]
    rows = [[name, *(_fine(one.ic) for one in each.decay)] for name, each in figures.items()]
    return Table(("IC over", *horizons), rows, lead=True)


def _bars(count: int) -> str:
    return f"{count} bar{'s' * (count > 1)}"


def _fine(ic: float | None) -> Decimal | None:
    """A good IC is a few hundredths, so it gets a decimal more than other figures."""
    return None if ic is None else Decimal(f"{ic:z.3f}")


def _percent(fraction: float | None, decimals: int = 2) -> Decimal | None:
    return None if fraction is None else Decimal(f"{100 * fraction:z.{decimals}f}")
