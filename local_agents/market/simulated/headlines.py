"""Invented headlines: a company, an event and a circumstance, in five grades of tone."""

import numpy as np

_VERY_BAD = (
    (
        "reports a heavy quarterly loss",
        "slashes its profit forecast",
        "badly misses earnings estimates",
        "warns of steep losses",
        "suspends its dividend",
        "announces sweeping job cuts",
        "suffers its worst quarter",
        "hit by credit downgrade",
        "issues severe profit warning",
        "shuts plants and cuts jobs",
    ),
    (
        "as sales collapse worldwide",
        "after losing its biggest customer",
        "amid a deepening debt crisis",
        "as orders plunge again",
        "after a costly product failure",
        "as customers flee to rivals",
        "amid mounting legal troubles",
        "as margins fall sharply",
    ),
)
_BAD = (
    (
        "misses revenue estimates",
        "trims its annual outlook",
        "reports lower quarterly profit",
        "loses market share",
        "downgraded by analysts",
        "delays a product launch",
        "sees margins shrink",
        "posts disappointing sales",
        "loses a supply contract",
        "scales back expansion plans",
    ),
    (
        "as demand weakens",
        "amid rising costs",
        "on slower customer orders",
        "as competition hurts prices",
        "after a weak season",
        "amid ongoing supply problems",
        "as overseas sales decline",
        "on soft consumer spending",
    ),
)
_NEUTRAL = (
    (
        "schedules its annual meeting",
        "sets date for results",
        "files routine regulatory paperwork",
        "plans an investor presentation",
        "names new company secretary",
        "reviews its reporting calendar",
        "to attend trade conference",
        "to move a regional office",
    ),
    (
        "later this quarter",
        "according to a notice",
        "as previously announced",
        "a spokesperson says",
        "in line with usual practice",
        "with details to follow",
    ),
)
_GOOD = (
    (
        "beats revenue estimates",
        "lifts its annual outlook",
        "reports higher quarterly profit",
        "gains market share",
        "upgraded by analysts",
        "launches a promising product",
        "sees margins improve",
        "posts solid sales growth",
        "wins a supply contract",
        "expands into new markets",
    ),
    (
        "as demand improves",
        "helped by better efficiency",
        "on healthy customer orders",
        "as new products sell well",
        "after a good season",
        "amid growing customer interest",
        "as overseas sales rise",
        "on firm consumer spending",
    ),
)
_VERY_GOOD = (
    (
        "reports record quarterly profit",
        "sharply raises profit forecast",
        "easily beats earnings estimates",
        "predicts outstanding growth",
        "doubles its dividend",
        "announces major expansion",
        "celebrates its best quarter",
        "earns top analyst rating",
        "delivers excellent results",
        "posts surging revenue",
    ),
    (
        "as sales soar worldwide",
        "after winning a landmark contract",
        "amid booming customer demand",
        "as orders hit record highs",
        "after a hugely successful launch",
        "as new customers pour in",
        "on exceptionally strong growth",
        "as margins climb strongly",
    ),
)
_GRADES = (_VERY_BAD, _BAD, _NEUTRAL, _GOOD, _VERY_GOOD)
_GRADE_EDGES = (-1.0, -0.15, 0.15, 1.0)


def write_headline(company: str, tone: float, random: np.random.Generator) -> str:
    events, circumstances = _GRADES[int(np.searchsorted(_GRADE_EDGES, tone))]
    return f"{company} {random.choice(events)} {random.choice(circumstances)}"
