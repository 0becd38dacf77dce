import json
import os
import socket
import threading
from dataclasses import dataclass

import pytest
from curl_cffi import requests as curl
from requests.adapters import HTTPAdapter
from yfinance.cache import _TzCacheManager
from yfinance.data import SingletonMeta

from local_agents.cli.main import main
from local_agents.ingest.fetch.request import DEFAULT_SERIES
from tests.ingest.fetch.standins import Listing, Services


@pytest.fixture(autouse=True)
def services(monkeypatch):
    """Every request of both HTTP libraries goes to the stand-ins, whichever session makes it."""
    services = Services()
    services.listings["ACME"] = Listing()
    send, request = HTTPAdapter.send, curl.Session.request

    def rerouted_send(adapter, prepared, **options):
        prepared.url = services.reroute(prepared.url)
        return send(adapter, prepared, **options)

    def rerouted_request(session, method, url, **options):
        return request(session, method, services.reroute(url), **options)

    monkeypatch.setattr(HTTPAdapter, "send", rerouted_send)
    monkeypatch.setattr(curl.Session, "request", rerouted_request)
    monkeypatch.setattr(SingletonMeta, "_instances", {})  # yfinance remembers replies for the process
    monkeypatch.setattr(_TzCacheManager, "_tz_cache", None)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for name in ("SEC_CONTACT", "FRED_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("local_agents.ingest.fetch.service.BACKOFF_SECONDS", 0)
    for source in ("edgar", "fred"):
        monkeypatch.setattr(f"local_agents.ingest.fetch.{source}.REQUESTS_A_SECOND", 1000)
    yield services
    for thread in threading.enumerate():
        if thread.name == "probe":  # none may outlive the rerouting
            thread.join()
    services.close()


@pytest.fixture
def macro(services):
    services.releases = {name: [("2024-01-01", "2024-02-02", 3.7)] for name in DEFAULT_SERIES}


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@dataclass
class Ran:
    status: int
    out: str
    err: str

    def listed(self, part):
        return json.loads(self.out)[part]


@pytest.fixture
def fetch(store, monkeypatch, capsys):
    monkeypatch.setenv("LOCAL_AGENTS_HOME", str(store.path.parent.parent))
    return lambda line: Ran(main(["data", "fetch", *line.split()]), *capsys.readouterr())
