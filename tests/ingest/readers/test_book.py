import json

import pytest

from local_agents.errors import BadInputError
from local_agents.market.kinds import Kind

AT = "2024-01-11T15:00:00Z"
BIDS, ASKS = [[99.4, 300], [99.5, 200]], [["100.5", "100"], ["100.6", "50"], ["100.4", "0"]]
LEVELS = "99.5,200,100.5,100,99.4,300,100.6,50"


def header(*names):
    return ",".join(name.format(level) for level in (0, 1) for name in names)


LAYOUTS = {
    "numbered": f"time,{header('bid_price_{}', 'bid_size_{}', 'ask_price_{}', 'ask_size_{}')}\n{AT},{LEVELS}",
    "short": f"time,{header('Bid{}', 'Bid{} Qty', 'Ask{}', 'Ask{} Qty')}\n{AT},{LEVELS}",
    "indexed": f"ts,{header('bids[{}].price', 'bids[{}].amount', 'asks[{}].price', 'asks[{}].amount')}\n"
    f"1704985200000000,{LEVELS}",
    "json arrays": json.dumps({"timestamp": AT, "bids": BIDS, "asks": ASKS}),
    "json objects": json.dumps(
        [{"time": AT, "bids": [{"price": price, "size": size} for price, size in BIDS], "asks": ASKS}]
    ),
    "arrays in cells": f'timestamp,bids,asks\n{AT},"{BIDS}","{ASKS}"\n',
}


def stored(store):
    rows = store.rows("ACME", Kind.BOOK)
    assert rows["known_at"].dt.strftime("%FT%TZ").tolist() == [AT]
    return rows[["bid", "ask", "bid_size", "ask_size", "bid_depth", "ask_depth"]].iloc[0].tolist()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_several_levels(store, import_text, layout):
    import_text(LAYOUTS[layout], Kind.BOOK)
    assert stored(store) == [99.5, 100.5, 200, 100, 500, 150]


def test_the_best_level_alone_among_unusable_rows(store, import_text):
    rows = [
        f"{AT},99,101,1,1",
        f"{AT},99.5,100.5,200,100",
        f"{AT},101,100,1,1",
        f"{AT},0,100,0,1",
        ",99,100,1,1",
    ]
    warnings = import_text("\n".join(["Time,Bid,Ask,Bid Size,Ask Size", *rows]), Kind.BOOK).warnings
    assert stored(store) == [99.5, 100.5, 200, 100, 200, 100]
    assert warnings == [
        "1 row with no date left out (line 6)",
        "1 row with no bid or no ask left out (line 5)",
        "1 row with the bid above the ask left out (line 4)",
        "1 row left out for a later row with the same time (line 2)",
    ]


BROKEN = {
    "no column for ask": f"time,bid\n{AT},99\n",
    "line 2: a bid is negative": f"time,bid,ask\n{AT},-99,100\n",
    "swap the columns": f"time,bid,ask\n{AT},101,100\n",
    "line 2: bids '.99.' is not a list of prices and sizes": f"time,bids,asks\n{AT},[99],[]\n",
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_file_is_named_with_its_cause(import_text, cause):
    with pytest.raises(BadInputError, match=cause):
        import_text(BROKEN[cause], Kind.BOOK)
