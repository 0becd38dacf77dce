"""Invented social posts, which express the hidden tone as headlines do, with more noise."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_POSTS_PER_SESSION = 0.5
_NOISE = 1.0
_AUTHORS = 40
_GRADE_EDGES = (-1.4, -0.4, 0.4, 1.4)
# Few, because each distinct post costs a model call.
_GRADES = (
    (
        "{} is a disaster, I sold everything",
        "Terrible outlook for {}, stay far away",
        "{} is collapsing and it will get worse",
        "I have lost all faith in {}, awful business",
    ),
    (
        "I am worried about {}, it looks weak",
        "{} keeps disappointing me",
        "Business at {} seems to be getting worse",
        "Feeling bearish on {} these days",
    ),
    (
        "Anyone else following {} today?",
        "Reading up on {} this evening",
        "{} is on my watch list, no view yet",
        "When does {} report next?",
    ),
    (
        "I like {} here, it looks strong",
        "{} keeps impressing me",
        "Business at {} seems to be getting better",
        "Feeling bullish on {} these days",
    ),
    (
        "{} is fantastic, I bought a lot more",
        "Excellent outlook for {}, a clear winner",
        "{} is booming and it will get better",
        "I have never been so confident in {}, great business",
    ),
)


def draw_posts(
    closes: pd.Series, tone: NDArray[np.float64], company: str, random: np.random.Generator
) -> pd.DataFrame:
    session = np.repeat(np.arange(len(closes)), random.poisson(_POSTS_PER_SESSION, len(closes)))
    before_close = pd.to_timedelta(random.integers(1, 36_001, len(session)), unit="s")
    grades = np.searchsorted(_GRADE_EDGES, tone[session] + _NOISE * random.standard_normal(len(session)))
    phrasings = random.integers(len(_GRADES[0]), size=len(session))
    return pd.DataFrame(
        {
            "known_at": pd.DatetimeIndex(closes)[session] - before_close,
            "text": [_GRADES[grade][n].format(company) for grade, n in zip(grades, phrasings, strict=True)],
            "author": [f"trader{n}" for n in random.integers(_AUTHORS, size=len(session))],
        }
    )
