import shutil

import pytest

from local_agents.desk.records import read_record
from local_agents.market.store.market_store import MarketStore
from tests.ask.conftest import ask, call, files_of

DAYS = ("2024-03-08", "2024-03-15")


@pytest.fixture
def decided(cli, home):
    for day in DAYS:
        assert cli(f"decide SIM-A --as-of {day} --record --set debate.consensus=0.5").status == 0
    return MarketStore(home / "data" / "market.sqlite")


def stored(store):
    return [read_record(path).decisions[0] for path in sorted(files_of(store).decided.glob("*.json"))]


def test_the_desks_reason_is_the_stored_one_and_a_wrong_action_is_corrected(decided):
    first = stored(decided)[0]
    did, other = ("buy", "sell")[:: 1 if first.lean > 0.5 else -1]
    answer = ask(decided, f"Why did the desk {did} SIM-A on {DAYS[0]}?")
    assert ([each.call.name for each in answer.tools], answer.premise) == (["desk_decisions"], True)
    assert answer.text.startswith(f"On {DAYS[0]} the desk decided to {did}") and first.reason in answer.text

    answer = ask(decided, f"Why did the desk {other} SIM-A on {DAYS[0]}?")
    assert answer.premise is False and answer.text.startswith(f"The desk did not {other} SIM-A")
    assert ask(decided, "What did the desk decide?").text.startswith(f"On {DAYS[1]} the desk")
    assert ask(decided, "Why did the desk sell SIM-B?").text.startswith("No decision of the desk on SIM-B")


def test_a_later_decision_is_unknown(decided):
    def days(as_of):
        return [each["date"] for each in call(decided, "desk_decisions", as_of=as_of)["decisions"]]

    assert (days("2024-03-14"), days("2024-03-15")) == ([DAYS[0]], [DAYS[1], DAYS[0]])
    assert "No decision" in call(decided, "desk_decisions", as_of="2024-03-07")
    assert DAYS[1] not in ask(decided, "What did the desk decide on SIM-A?", as_of="2024-03-14").text


def test_the_journal_gives_the_decision_when_its_record_is_gone(decided):
    shutil.rmtree(files_of(decided).decided)
    text = ask(decided, "What did the desk decide on SIM-A?").text
    assert text.startswith(f"On {DAYS[1]} the desk") and "The journal keeps no reasons" in text
