"""Stored decisions, each with what the price did next, as data for fine-tuning."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import date
from enum import StrEnum
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd
from pydantic_core import to_json

from local_agents.config import validated
from local_agents.desk.decision import Decision, Outcome, ScoredAnswer, Step
from local_agents.desk.records import Record, read_record
from local_agents.desk.settings import TraderSettings
from local_agents.desk.statements import Statement
from local_agents.errors import BadInputError
from local_agents.evidence.facts import Source
from local_agents.learning.files import Row, check_replaceable, write_folder
from local_agents.llm.model import BEFORE_LEAD
from local_agents.market.calendar.intervals import Interval
from local_agents.market.kinds import Kind
from local_agents.market.returns import ForwardReturn, ForwardReturns
from local_agents.market.store.market_store import MarketStore
from local_agents.market.symbols import normalise_ticker
from local_agents.market.view import Market
from local_agents.progress.reporting import counted, under_way
from local_agents.progress.work import Work

_SAME_DECISION = {"ticker", "as_of", "outcome", "order", "closes", "leans", "steps"}


class LeftOut(StrEnum):
    REPEATED = "repeated"
    FAILED = "failed"
    NOT_MATURED = "not_matured"
    PRICES_GONE = "prices_gone"  # no longer stored, or simulated again since


@dataclass(frozen=True)
class ExportRequest:
    """No `horizon` takes each record's `trader.horizon`. `keep` and `answers` shape the examples alone."""

    tickers: Sequence[str] = ()
    first: date | None = None
    last: date | None = None
    as_of: str | None = None
    horizon: int | None = None
    keep: Literal["all", "right", "wrong"] = "all"
    answers: Literal["given", "hindsight"] = "given"


@dataclass(frozen=True)
class ExportResult:
    """`examples` is a count for each role, and `simulated` counts decisions."""

    folder: Path
    files: list[Path]
    decisions: int
    simulated: int
    examples: dict[str, int]
    left_out: dict[LeftOut, int]


class Turn(NamedTuple):
    """`bet` is 1 if a rise bears the turn out, -1 if a fall does, and 0 if no price can judge it."""

    kind: str
    text: str
    bet: int = 0
    probability: float | None = None
    flaw: str | None = None


def run_export(
    store: MarketStore, request: ExportRequest, records: Sequence[Path], folder: Path
) -> ExportResult:
    folder = folder.resolve()
    check_replaceable(folder)
    if request.horizon is not None and request.horizon < 1:
        raise BadInputError(f"--horizon is {request.horizon}. Give a number of bars from 1 up.")
    pairs = _Pairs(store, request)
    with counted("Exporting", records, "records") as paths:
        for path in paths:
            pairs.add(path, read_record(path))
    if not pairs.decisions:
        raise BadInputError(_why_nothing(pairs.left_out))
    decisions, examples = (
        sorted(rows, key=lambda row: (row["as_of"], row["ticker"]))
        for rows in (pairs.decisions, pairs.examples)
    )
    roles = dict(sorted(Counter(row["role"] for row in examples).items()))
    simulated = sum(row["simulated"] for row in decisions)
    about = {
        "request": asdict(request),
        "decisions": len(decisions),
        "simulated": simulated,
        "examples": roles,
    }
    with under_way(Work(f"Writing {len(examples):,} examples")):
        files = write_folder(folder, decisions, examples, about | {"left_out": pairs.left_out})
    return ExportResult(folder, files, len(decisions), simulated, roles, pairs.left_out)


class Hindsight:
    """One ticker's stored prices. With `known_by`, no outcome matures after that instant."""

    def __init__(self, market: Market, known_by: pd.Timestamp | None) -> None:
        (ticker,) = market.tickers
        self._market, self._known_by = market, known_by
        self._returns = ForwardReturns(ticker, market.bars(ticker), market.interval)

    def after(self, decision: Decision, horizon: int) -> ForwardReturn | LeftOut:
        prices = self._market.view(decision.ticker, pd.Timestamp(decision.as_of)).prices()
        if prices.empty or (decision.simulated and not _was_taken_on(decision, prices)):
            return LeftOut.PRICES_GONE
        matured = self._returns.after(decision.as_of, horizon)
        if matured is None or (self._known_by and matured.matured_at > self._known_by):
            return LeftOut.NOT_MATURED
        self._market.require_explained(*matured.days)
        return matured


def _was_taken_on(decision: Decision, prices: pd.DataFrame) -> bool:
    """`data simulate` reuses its tickers' names."""
    seen = {each for read in decision.evidence.values() for each in read.sources if each.kind is Kind.PRICES}
    return all(Source.of(Kind.PRICES, prices.tail(each.rows)) == each for each in seen)


class _Pairs:
    def __init__(self, store: MarketStore, request: ExportRequest) -> None:
        self.decisions: list[Row] = []
        self.examples: list[Row] = []
        self.left_out = dict.fromkeys(LeftOut, 0)
        self._store, self._request = store, request
        self._tickers = set(map(normalise_ticker, request.tickers))
        self._priced = {(series.ticker, series.interval) for series in self._store.catalogue()}
        self._hindsight: dict[tuple[str, Interval], Hindsight] = {}
        self._decided: set[str] = set()
        self._asked: set[tuple[object, ...]] = set()

    def add(self, path: Path, record: Record) -> None:
        trader = validated(TraderSettings, record.settings.get("trader", {}), str(path))  # type: ignore[arg-type]
        horizon = self._request.horizon or trader.horizon
        with counted(path.name, [*filter(self._wanted, record.decisions)], "decisions") as decisions:
            for decision in decisions:
                self._add(path, decision, record.interval, horizon)

    def _add(self, path: Path, decision: Decision, interval: Interval, horizon: int) -> None:
        text = f"{interval} {decision.model_dump_json(include=_SAME_DECISION)}"
        name = hashlib.sha256(text.encode()).hexdigest()[:16]
        judged = self._judge(name, decision, interval, horizon)
        if isinstance(judged, LeftOut):
            self.left_out[judged] += 1
            return
        self._decided.add(name)
        shared = {"decision_id": name, "interval": str(interval), "horizon": horizon}
        shared |= {"matured_at": judged.matured_at, "forward_return": judged.value}
        shared |= decision.model_dump(include={"ticker", "as_of", "simulated"})
        self.decisions.append(shared | _decision_row(decision, judged) | {"record": path.name})
        self.examples += [{"messages": None} | shared | row for row in self._turns(decision, judged)]

    def _wanted(self, decision: Decision) -> bool:
        first, last = self._request.first or date.min, self._request.last or date.max
        return first <= decision.date <= last and (not self._tickers or decision.ticker in self._tickers)

    def _judge(
        self, name: str, decision: Decision, interval: Interval, horizon: int
    ) -> ForwardReturn | LeftOut:
        if decision.outcome is Outcome.FAILED:
            return LeftOut.FAILED
        if name in self._decided:
            return LeftOut.REPEATED
        if (series := (decision.ticker, interval)) not in self._priced:
            return LeftOut.PRICES_GONE
        if series not in self._hindsight:
            as_of = self._request.as_of
            known_by = None if as_of is None else self._store.instant(decision.ticker, as_of)
            self._hindsight[series] = Hindsight(self._store.load([decision.ticker], interval), known_by)
        return self._hindsight[series].after(decision, horizon)

    def _turns(self, decision: Decision, matured: ForwardReturn) -> Iterator[Row]:
        """Desks with other settings share calls, so each counts once for a ticker, instant and outcome."""
        move, keep = (matured.value > 0) - (matured.value < 0), self._request.keep
        # These share the reading's prompt, and would teach two answers to one question.
        for step in (each for each in decision.steps if each.task not in ("impact", "subject")):
            turn = turn_of(step, decision, move if self._request.answers == "hindsight" else 0)
            right = _borne_out(turn.bet, matured)
            key = (decision.ticker, decision.as_of, matured.matured_at, step.role, step.prompt, turn.text)
            kept = keep == "all" or (right and not turn.flaw if keep == "right" else right is False)
            if key in self._asked or not kept:
                continue
            self._asked.add(key)
            yield {
                "messages": [
                    {"role": "user", "content": step.prompt},
                    {"role": "assistant", "content": turn.text},
                ],
                "role": step.role,
                "task": step.task,
                "model": step.model,
                "round": step.round,
                "kind": turn.kind,
                "probability": turn.probability,
                "flaw": turn.flaw,
                "right": right,
            }


def _decision_row(decision: Decision, matured: ForwardReturn) -> Row:
    """An order to be flat is a bet on a fall. A decision with no order is no bet."""
    order = decision.order
    return {
        **decision.model_dump(include={"date", "outcome", "reason", "lean", "stances", "nominal_tokens"}),
        **(order.model_dump(include={"side", "size", "entry", "stop", "target"}) if order else {}),
        "right": _borne_out(order.side.sign or -1, matured) if order else None,
    }


def _borne_out(bet: int, matured: ForwardReturn) -> bool | None:
    return bet * matured.value > 0 if bet and matured.value else None


def _why_nothing(left_out: dict[LeftOut, int]) -> str:
    cures = {
        LeftOut.NOT_MATURED: "not yet matured (import later prices, or change --as-of or --horizon)",
        LeftOut.PRICES_GONE: "taken on prices that are no longer stored (import or simulate them again)",
        LeftOut.FAILED: "failed (run them again)",
    }
    causes = "; ".join(f"{left_out[cause]} {cure}" for cause, cure in cures.items() if left_out[cause])
    return f"No decision can be exported: {causes or 'none matches --ticker, --from and --to'}."


def turn_of(step: Step, decision: Decision, known_move: int = 0) -> Turn:
    """With a `known_move` of 1 or -1, a question that the price can judge gets the answer borne out."""
    direction = decision.direction_of(step)
    match step.output:
        case ScoredAnswer(probability=probability, answers=answers, reasoning=said):
            # The calibrated answer, since a small model's likeliest word is the same whatever it reads.
            given = 1 if probability > 0.5 else -1
            chosen = known_move * direction or given
            if said is None:
                return Turn("score", answers[chosen > 0], chosen * direction, probability)
            text, flaw = _as_written(said) + BEFORE_LEAD + answers[chosen > 0], _flaw(said)
            return Turn(
                "score", text, chosen * direction, probability, "contradicted" if chosen != given else flaw
            )
        case Statement() as said:
            return Turn("statement", _as_written(said), direction, flaw=_flaw(said))
        case use:  # no failed decision is exported
            return Turn("tool", to_json(use).decode(), direction)


def _as_written(said: Statement) -> str:
    listed = (
        {"claims": [*map(str, said.claims)]} if said.claims else {"cites": said.cites} if said.cites else {}
    )
    return to_json(listed | ({} if said.worded_by_code else {"text": said.text})).decode()


def _flaw(said: Statement) -> str | None:
    return "unsupported" if said.unsupported else "cut" if said.is_cut else None
