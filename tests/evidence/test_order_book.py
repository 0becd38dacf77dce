import numpy as np
import pytest

from tests.evidence.views import rows_of, run, texts, view_of


def book(*rows):
    return run("order_book", view_of(book=rows_of("bid ask bid_size ask_size bid_depth ask_depth", rows)))


def test_depth_gives_the_imbalance_and_the_best_level_stands_in_for_it():
    evidence = book((0.2, 99.9, 100.1, 1, 9, 90, 10), (0.1, 99.9, 100.1, 6, 4, np.nan, np.nan))
    assert texts(evidence) == [
        "Buy orders far outweigh sell orders.",
        "The spread between bid and ask is wide.",
    ]
    assert evidence.facts[0].figures == {"imbalance": 0.5, "snapshots": 2}  # the mean of 0.8 and 0.2
    assert evidence.facts[1].figures["spread_bps"] == 20


@pytest.mark.parametrize(
    ("row", "facts", "note"),
    [
        ((2, 99, 101, 1, 1, 1, 1), 0, "No order-book snapshot in the last 24 hours."),
        ((0, 101, 99, 1, 1, 1, 1), 0, "The recent order books are all crossed or one-sided."),
        ((0, 99, 101, 0, 0, np.nan, np.nan), 1, "The order books give no sizes."),
    ],
)
def test_a_stale_or_unusable_book_is_said_to_be_so(row, facts, note):
    assert (len(book(row).facts), book(row).note) == (facts, note)
