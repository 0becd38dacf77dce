import pytest

from tests.desk.scripted_desk import AT


@pytest.fixture
def view(planted_market):
    return planted_market.view("SIM-A", AT)
