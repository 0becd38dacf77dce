"""MLflow's own pages in real Chromium, from the links that `ui` prints."""

import re
import subprocess
from contextlib import contextmanager
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

from local_agents.market.kinds import Kind
from local_agents.market.store.market_store import MarketStore
from tests.report.test_pages_in_browser import CHROMIUM, QUIET
from tests.tracking.test_traces import STAGES, TRADE
from tests.tracking.ui_server import await_port, started_ui
from tests.tune.test_tune import SMALL

PATIENCE_MS = 120_000
POINTS = (
    "plot => [plot.layout.xaxis.title.text, plot.layout.yaxis.title.text, plot.data[0].x, plot.data[0].y]"
)
HEADLINE = "Profit rose ![x](/picture.png) [y](/page) http://127.0.0.1/z a@b.invalid **up**"

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="no chromium on PATH")


@contextmanager
def opened_ui():
    """A tab that reaches the server alone, and the links that were printed."""
    with started_ui(stderr=subprocess.PIPE, text=True) as (server, port), sync_playwright() as playwright:
        links = []
        for line in server.stderr:
            links += re.findall(r"http://\S+", line)
            if "all decisions" in line:
                break
        await_port(server, port)
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET.split())
        tab = browser.new_page(viewport={"width": 1440, "height": 900})
        tab.set_default_timeout(PATIENCE_MS)
        tab.route(lambda url: not url.startswith(f"http://127.0.0.1:{port}/"), lambda route: route.abort())
        yield tab, links
        browser.close()


def test_the_first_link_opens_on_sharpe_against_debate_rounds_for_the_latest_trials_alone(cli, home):
    space = "debate.rounds = [0, 1]\ndebate.consensus = [0.5, 0.501, 0.502, 0.503, 0.504, 0.505]"
    for name in ("early", "late"):
        (home / f"{name}.toml").write_text(SMALL + space)
    cli("tune early.toml --trials 2")
    trials = cli("tune late.toml --trials 12 --json").json["trials"]  # MLflow charts ten by default
    points = [(str(each["params"]["debate.rounds"]), each["sharpe"]) for each in trials if each["sharpe"]]
    assert len(points) > 10
    with opened_ui() as (tab, links):
        tab.goto(links[0])
        plot = tab.locator(".js-plotly-plot").first
        expect(plot.locator(".scatterlayer .point")).to_have_count(len(points), timeout=PATIENCE_MS)
        expect(plot).to_be_in_viewport()
        across, up, rounds, sharpes = plot.evaluate(POINTS)
    assert (across, up) == ("debate.rounds", "sharpe")
    assert sorted(zip(rounds, sharpes, strict=True)) == sorted(points)


def test_a_trace_opens_on_its_stages_in_order_and_a_headline_stays_text(cli, home, planted):
    news = {**planted.news, "SIM-A": planted.news["SIM-A"].assign(text=HEADLINE)}
    hostile = replace(planted, other_kinds=planted.other_kinds | {Kind.NEWS: news})
    MarketStore(home / "data" / "market.sqlite").replace_simulation(hostile)
    cli(TRADE)
    with opened_ui() as (tab, links):
        tab.goto(links[-1].replace("/runs?", "/traces?"))
        tab.get_by_text("SIM-A (simulated) on 2024-06-07").click()
        pane = tab.get_by_role("tabpanel").last
        expect(pane).to_contain_text("Go long with", timeout=PATIENCE_MS)
        shown = pane.inner_text().replace("\u2060", "")
        assert [line for line in shown.splitlines() if line in STAGES] == STAGES
        tab.get_by_text("Evidence", exact=True).first.click()
        expect(pane).to_contain_text("News analyst", timeout=PATIENCE_MS)
        expect(pane.locator("img, a[href], strong")).to_have_count(0)
        while (folded := pane.get_by_text("See more")).count():
            folded.first.click()
        assert HEADLINE in pane.inner_text().replace("\u2060", "")
        expect(pane.locator("img, a[href], strong")).to_have_count(0)
