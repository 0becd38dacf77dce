"""The reports in real Chromium: from disk, and in a frame sandboxed as MLflow's is."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.cli.hostile import MARKUP, Heckler, plant_headline

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = (
    "--disable-background-networking --disable-component-update --disable-sync --disable-quic --no-first-run"
)
FRAME = """text => {
    const frame = Object.assign(document.createElement("iframe"), {width: 660, height: 560});
    frame.sandbox = "allow-scripts";
    frame.src = URL.createObjectURL(new Blob([text], {type: "text/html"}));
    document.body.append(frame);
}"""
STUDY = """
tickers = ["SIM-A"]
trials = 2
sessions = 50
min_entries = 1
settings = {trader.horizon = 3, review.consensus = 0}
space.debate.rounds = [0, 1]
"""

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="no chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET.split())
        yield browser
        browser.close()


class Visit:
    """An offline tab, and all that it asked for or complained of."""

    def __init__(self, browser):
        self.tab = browser.new_page(offline=True, viewport={"width": 700, "height": 600})
        self.requests, self.complaints = [], []
        self.tab.on("request", lambda request: self.requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            self.tab.on(event, lambda complaint: self.complaints.append(str(complaint)))

    def both_ways(self, path):
        self.tab.goto(path.as_uri())
        yield self.tab
        assert self.tab.evaluate("document.documentElement.scrollWidth") <= 700
        self.tab.goto("about:blank")
        self.tab.evaluate(FRAME, path.read_text(encoding="utf-8"))
        yield self.tab.frame_locator("iframe")
        assert [url for url in self.requests if not url.startswith("blob:")] == [path.as_uri()]
        assert self.complaints == []


@pytest.fixture
def visit(browser, cli, home, planted, use_model):
    plant_headline(home, planted)
    use_model(Heckler)
    visit = Visit(browser)
    yield visit
    visit.tab.close()


def test_a_decision_opens_and_its_headlines_and_prose_stay_text(cli, visit):
    line = "backtest SIM-A --from 2024-01-01 --to 2024-01-31 --set debate.min_rounds=1 --json"
    result = cli(
        line, "--set=desk.prose=always", "--set=review.consensus=0", "--set=debate.consensus=0.5"
    ).json
    for page in visit.both_ways(Path(result["report"])):
        decisions = page.locator(".decision")
        expect(decisions).to_have_count(sum(result["outcomes"].values()))
        headline = decisions.last.get_by_text(MARKUP).first
        expect(headline).to_be_hidden()
        decisions.last.locator("summary").click()
        expect(headline).to_be_visible()
        expect(decisions.last.locator(".bull")).to_contain_text("<img src=picture onerror=alert(1)>")
        expect(page.locator("body :is(script, img, iframe)")).to_have_count(0)

        expect(decisions.first.locator(".bull")).to_be_hidden()
        page.locator("svg a").first.click()
        expect(decisions.first.locator(".bull")).to_be_visible()
        expect(decisions.first).to_be_in_viewport()


def test_round_trips_sort_by_their_profit_and_open_their_decisions(cli, visit):
    line = "backtest SIM-A SIM-B --from 2024-01-01 --to 2024-04-30 --set account.cash=1e6 --json"
    result = cli(line, "--set=review.consensus=0", "--set=debate.consensus=0.5").json
    trips = sorted(result["round_trips"], key=lambda trip: -trip["profit"])
    profits = [f"{trip['profit']:+,.2f}" for trip in trips]
    assert trips[0]["profit"] > 1000 and trips[-1]["profit"] < -1000
    for page in visit.both_ways(Path(result["report"])):
        table = page.locator(".sortable").first
        for order in (profits, profits[::-1]):
            table.locator("th").nth(8).click()
            expect(table.locator("td:nth-child(9)")).to_have_text(order)
        table.locator("a").first.click()
        opened = page.locator(".decision[open]")
        expect(opened).to_be_in_viewport()
        assert opened.locator("> div").get_attribute("id").startswith(trips[-1]["ticker"])
        assert opened.locator("time").inner_text()[:10] < trips[-1]["opened"]


def test_a_study_opens_with_its_verdict_first(cli, home, visit):
    (home / "<img src=name>.toml").write_text(STUDY)
    result = cli("tune --json", "<img src=name>.toml").json
    for page in visit.both_ways(Path(result["report"])):
        expect(page.locator("h1")).to_have_text("<img src=name> on SIM-A")
        expect(page.locator("h2").first).to_have_text("Verdict: too little data")
        expect(page.locator("figure svg")).to_have_count(6)
        page.get_by_text("Every trial").click()
        expect(page.locator(".folded tbody tr").first).to_contain_text("chosen")


def test_the_policy_stops_what_escaping_might_miss(cli, visit):
    path = Path(cli("backtest SIM-A --strategy sma --from 2024-06-03 --json").json["report"])
    path.write_text(path.read_text(encoding="utf-8").replace("<footer>", f"{MARKUP}<footer>"), "utf-8")
    visit.tab.goto(path.as_uri())
    assert visit.tab.title().startswith("Backtest: sma on SIM-A")
    assert sum("Content Security Policy" in each for each in visit.complaints) == 2
