"""The technical indicators by family, and the table of their values over a whole series.

They come from pandas-ta-classic, since pandas-ta has only betas, needs Python 3.12 and pins a numba too old
for vectorbt. Each must be causal, so dpo, ichimoku, tos_stdevall and vp, which read later bars, are left out.
"""

import inspect
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
import pandas as pd

from local_agents.evidence.price_history import MONTH_BARS
from local_agents.market.store.schemas import PRICE_COLUMNS

_ENOUGH_BARS = 250  # more than any indicator's length
_USUAL_BARS = 252
_SLOPE_BARS = 10


class Form(Enum):
    """How the library's output is freed of the scale of prices and volumes."""

    AS_IS = auto()
    SPREAD = auto()  # the first line less the second
    IN_ATRS = auto()
    PERCENT_IN_ATRS = auto()
    GAP = auto()  # the close less the line, in ATRs
    SLOPE = auto()  # the line's change over ten bars, in ATRs
    PERCENT = auto()  # of the close
    WIDTH = auto()  # the third band less the first, in percent of the close
    IN_VOLUMES = auto()  # over the average volume
    GAIN_IN_VOLUMES = auto()  # a running total's change over twenty bars, over their volume
    FORCE = auto()  # over the ATR and the average volume
    GAIN_OF_FORCE = auto()  # as GAIN_IN_VOLUMES, and over the ATR in percent
    TURNOVER = auto()  # over its own average


@dataclass(frozen=True)
class Indicator:
    """`function` is pandas-ta-classic's. A value `span` away from `neutral` is a full vote, up or down.

    With no `neutral`, the value is compared with its own median, and `span` is a log ratio.
    """

    function: str
    form: Form
    span: float
    neutral: float | None = 0
    length: int | None = None  # None for the library's default
    columns: tuple[int, ...] = (0,)

    @property
    def name(self) -> str:
        return f"{self.function}_{self.length}" if self.length else self.function


def _average(function: str, length: int = 50) -> Indicator:
    return Indicator(function, Form.GAP, span=(length / 3) ** 0.5, length=length)


def _slope(function: str, length: int = 30) -> Indicator:
    return Indicator(function, Form.SLOPE, span=3, length=length)


def _swing(function: str, form: Form, length: int | None = None, column: int = 0) -> Indicator:
    return Indicator(function, form, span=0.5, neutral=None, length=length, columns=(column,))


# Spans are near one and a half standard deviations on a random walk, but for volatility and activity, which
# such a walk holds steady. None was fitted to returns.
FAMILIES: dict[str, tuple[Indicator, ...]] = {
    "direction": (
        *map(_slope, ("dema", "hma", "linreg", "tema", "zlma")),
        _slope("t3", 10),
        Indicator("adx", Form.SPREAD, 20, columns=(1, 2)),
        Indicator("aroon", Form.AS_IS, 90, length=25, columns=(2,)),
        Indicator("coppock", Form.PERCENT_IN_ATRS, 6),
        Indicator("cti", Form.AS_IS, 1, length=30),
        Indicator("inertia", Form.AS_IS, 16, neutral=50),
        Indicator("kst", Form.PERCENT_IN_ATRS, 3000),
        Indicator("linregslope", Form.IN_ATRS, 0.2, length=30),
        Indicator("macd", Form.IN_ATRS, 1),
        Indicator("qstick", Form.IN_ATRS, 0.2, length=20),
        Indicator("trix", Form.PERCENT_IN_ATRS, 0.2, length=15),
        Indicator("tsi", Form.AS_IS, 25),
        Indicator("vortex", Form.SPREAD, 0.4, columns=(0, 1)),
    ),
    "averages": (
        *map(_average, ("sma", "ema", "median", "midpoint", "midprice", "pwma", "rma", "sinwma", "swma")),
        *map(_average, ("trima", "vwma", "wma")),
        _average("sma", 200),
    ),
    "momentum": (
        Indicator("rsi", Form.AS_IS, 20, neutral=50, length=14),
        Indicator("zscore", Form.AS_IS, 2, length=20),
        Indicator("ao", Form.IN_ATRS, 3),
        Indicator("bias", Form.PERCENT_IN_ATRS, 0.03),
        Indicator("brar", Form.AS_IS, 50, neutral=100),
        Indicator("cci", Form.AS_IS, 150),
        Indicator("cmo", Form.AS_IS, 50),
        Indicator("kdj", Form.AS_IS, 30, neutral=50),
        Indicator("mom", Form.IN_ATRS, 3),
        Indicator("pgo", Form.AS_IS, 2),
        Indicator("ppo", Form.PERCENT_IN_ATRS, 1.5),
        Indicator("psl", Form.AS_IS, 22, neutral=50),
        Indicator("roc", Form.PERCENT_IN_ATRS, 3.5, length=12),
        Indicator("rvi", Form.AS_IS, 18, neutral=50),
        Indicator("smi", Form.AS_IS, 0.35),
        Indicator("stoch", Form.AS_IS, 40, neutral=50),
        Indicator("stochf", Form.AS_IS, 45, neutral=50),
        Indicator("stochrsi", Form.AS_IS, 50, neutral=50),
        Indicator("uo", Form.AS_IS, 14, neutral=50),
        Indicator("willr", Form.AS_IS, 45, neutral=-50),
    ),
    "volatility": (
        _swing("atr", Form.PERCENT, 14),
        _swing("accbands", Form.WIDTH),
        _swing("bbands", Form.WIDTH, 20),
        _swing("donchian", Form.WIDTH),
        _swing("hvol", Form.AS_IS),
        _swing("kc", Form.WIDTH),
        _swing("mad", Form.PERCENT, 20),
        _swing("stdev", Form.PERCENT, 10),
        _swing("thermo", Form.PERCENT, column=1),
        _swing("ui", Form.AS_IS),
    ),
    "flow": (
        Indicator("ad", Form.GAIN_IN_VOLUMES, 0.2),
        Indicator("adosc", Form.IN_VOLUMES, 1),
        Indicator("cmf", Form.AS_IS, 0.3, length=10),
        Indicator("efi", Form.FORCE, 0.35),
        Indicator("kvo", Form.IN_VOLUMES, 0.08),
        Indicator("mfi", Form.AS_IS, 25, neutral=50),
        Indicator("obv", Form.GAIN_IN_VOLUMES, 0.35),
        Indicator("pvt", Form.GAIN_OF_FORCE, 0.3),
        Indicator("vwmacd", Form.IN_ATRS, 1.5),
    ),
    "activity": (
        Indicator("pvo", Form.AS_IS, 20),
        Indicator("pvol", Form.TURNOVER, 0.7, neutral=None),
        Indicator("vosc", Form.AS_IS, 25),
    ),
}


def indicator_table(bars: pd.DataFrame) -> pd.DataFrame:
    """A column for each indicator, NaN until it is defined, and for each family its mean vote from -1 to 1.

    A family has a vote once more than half of its indicators do.
    """
    inputs = _inputs(bars)
    atr = _call(Indicator("atr", Form.AS_IS, 1), inputs)[0]
    # Indicators of a price that stands still, or of no volume, are rounding noise.
    moving = inputs["close"].diff().abs().rolling(MONTH_BARS, min_periods=1).max() > 0
    volume = inputs["volume"].rolling(MONTH_BARS).mean()
    table: dict[str, pd.Series] = {}
    with np.errstate(all="ignore"):
        for family, indicators in FAMILIES.items():
            defined = moving & (volume > 0) if family in ("flow", "activity") else moving
            for each in indicators:
                value = _scale_free(each.form, _call(each, inputs), inputs["close"], atr, volume)
                table[each.name] = value.where(defined & np.isfinite(value)).round(9)
            votes = pd.concat([_vote(each, table[each.name]) for each in indicators], axis=1)
            table[family] = votes.mean(axis=1).where(votes.count(axis=1) > len(indicators) / 2).round(9)
    values = np.column_stack(list(table.values()))[: len(bars)]
    return pd.DataFrame(values, index=bars.index, columns=list(table))


def _inputs(bars: pd.DataFrame) -> pd.DataFrame:
    """Total-return prices and volumes as multiples of their first value."""
    paid = (1 + bars["dividend"].fillna(0) / bars["close"]).cumprod()
    inputs = bars[PRICE_COLUMNS].mul(paid / bars["close"].iloc[0], axis=0)
    volume = bars["volume"].fillna(0)
    inputs["volume"] = volume / next((each for each in volume if each > 0), 1)
    # The library returns nothing for a short series. Repeats of the last bar cannot change a causal value.
    rows = np.minimum(np.arange(max(len(bars), _ENOUGH_BARS)), len(bars) - 1)
    return inputs.iloc[rows].reset_index(drop=True)


def _call(indicator: Indicator, inputs: pd.DataFrame) -> list[pd.Series]:
    import pandas_ta_classic  # brings in numba, which only this table needs

    function = getattr(pandas_ta_classic, indicator.function)
    takes = inspect.signature(function).parameters
    series = {name: inputs[name.rstrip("_")] for name in takes if name.rstrip("_") in inputs}
    output = function(**series, **({"length": indicator.length} if indicator.length else {}))
    if isinstance(output, pd.Series):
        return [output.reindex(inputs.index)]
    columns = (0, 2) if indicator.form is Form.WIDTH else indicator.columns
    return [output.iloc[:, column].reindex(inputs.index) for column in columns]


def _scale_free(
    form: Form, lines: list[pd.Series], close: pd.Series, atr: pd.Series, volume: pd.Series
) -> pd.Series:
    line = lines[0]
    match form:
        case Form.AS_IS:
            return line
        case Form.SPREAD:
            return line - lines[1]
        case Form.IN_ATRS:
            return line / atr
        case Form.PERCENT_IN_ATRS:
            return line / (100 * atr / close)
        case Form.GAP:
            return (close - line) / atr
        case Form.SLOPE:
            return line.diff(_SLOPE_BARS) / atr
        case Form.PERCENT:
            return 100 * line / close
        case Form.WIDTH:
            return 100 * (lines[1] - line) / close
        case Form.IN_VOLUMES:
            return line / volume
        case Form.GAIN_IN_VOLUMES:
            return line.diff(MONTH_BARS) / (MONTH_BARS * volume)
        case Form.FORCE:
            return line / (atr * volume)
        case Form.GAIN_OF_FORCE:
            return line.diff(MONTH_BARS) / (MONTH_BARS * volume * 100 * atr / close)
        case Form.TURNOVER:
            return line.rolling(_SLOPE_BARS).mean() / line.rolling(_USUAL_BARS, MONTH_BARS).mean()


def _vote(indicator: Indicator, value: pd.Series) -> pd.Series:
    if indicator.neutral is None:
        away = np.log(value / value.rolling(_USUAL_BARS, min_periods=MONTH_BARS).median())
    else:
        away = value - indicator.neutral
    return pd.Series(np.clip(away.to_numpy() / indicator.span, -1, 1))
