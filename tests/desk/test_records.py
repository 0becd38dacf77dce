import hashlib

import pytest

from local_agents.desk.records import Record, read_record, store_record
from tests.desk.scripted_desk import AT, run


@pytest.mark.parametrize("count", [1, 3])
def test_a_record_written_in_pieces_is_its_whole_json(planted_market, tmp_path, count):
    decision = run(planted_market.view("SIM-A", AT))
    awkward = {"decisions": [], "note": '\n "decisions": [ é'}
    record = Record(settings=awkward, weights={}, decisions=(decision,) * count)
    path, whole = store_record(tmp_path, "day", record), record.model_dump_json(indent=1).encode()
    assert path.read_bytes() == whole
    assert path.name == f"day-{hashlib.sha256(whole).hexdigest()[:12]}.json"
    assert read_record(path) == record
