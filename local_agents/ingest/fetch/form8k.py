"""A Form 8-K, as EDGAR serves it, made into one row of news: who said what, and from when it was public."""

import re
from datetime import date, datetime, time

import pandas as pd
from pandas.tseries.holiday import USFederalHolidayCalendar

from local_agents.ingest.fetch.filing_text import Story, item_texts, paragraphs, press_release, short_name
from local_agents.ingest.fetch.filings import Filing, acceptance_time
from local_agents.market.calendar.exchanges import NEW_YORK
from local_agents.market.kinds import FORM_8K

FORMS = ("8-K", "8-K/A")
FIRST_WITH_ITEMS = date(2004, 8, 23)  # the items got their present numbers
MOST_BYTES = 3_000_000  # the report and its exhibits come first, and then pictures that may be far larger

_LONGEST_TEXT, _LONGEST_SUMMARY = 300, 1000
_OPENS, _CUT_OFF = time(6), time(17, 30)
_EXHIBITS = "9.01"
# The gravest first. One that covers good and bad news alike is worded so as to take no side.
_ITEMS = {
    "1.03": "enters bankruptcy or receivership",
    "4.02": "says past financial statements cannot be relied on",
    "3.01": "discloses a listing notice or change",
    "2.04": "says a debt falls due early or grows",
    "1.05": "discloses a cybersecurity incident",
    "2.02": "reports results",
    "5.01": "discloses a change of control",
    "2.06": "writes down assets",
    "2.05": "takes restructuring costs",
    "2.01": "completes a purchase or sale of assets",
    "4.01": "changes its auditor",
    "1.02": "ends an agreement",
    "1.01": "signs an agreement",
    "5.02": "discloses a change in its leaders or their pay",
    "2.03": "takes on debt",
    "3.02": "sells unregistered shares",
    "3.03": "changes its shareholders' rights",
    "1.04": "discloses a mine safety order",
    "5.06": "ceases to be a shell",
    "8.01": "",
    "7.01": "",
    "5.07": "gives the outcome of a shareholder vote",
    "5.03": "changes its bylaws or fiscal year",
    "5.04": "suspends trading in its staff's plans",
    "5.05": "changes or waives its code of ethics",
    "5.08": "sets a date for nominating directors",
}
_GRAVE = tuple(_ITEMS)[: tuple(_ITEMS).index("2.02")]
_DOCUMENT = re.compile(r"<DOCUMENT>\s*<TYPE>([^\s<]+).*?<TEXT>(.*?)(?:</TEXT>|\Z)", re.S)
_FILER = re.compile(r"COMPANY CONFORMED NAME:[ \t]*(.+)\s+CENTRAL INDEX KEY:\s*(\d+)")
_AFTER_A_NAME = re.compile(
    r"(?:,? (?:& )?(?:inc|incorporated|corp|corporation|co|company|ltd|plc|llc|l\.?p|n\.?v)\.?)*"
    r"(?: ?[/\\] ?\w*[/\\]?)?$",
    re.IGNORECASE,
)


def read_form8k(submission: bytes, filing: Filing, ticker: str) -> list[dict[str, object]]:
    """No row if it says nothing, as when it only adds an exhibit."""
    content = submission.decode(errors="replace")
    documents = _DOCUMENT.findall(content)
    if not documents or (len(submission) < MOST_BYTES and "</SEC-DOCUMENT>" not in content):
        raise ValueError("no whole filing")
    known_at = public_from(acceptance_time(content), filing.filed)
    said = item_texts(paragraphs(documents[0][1]))
    codes = [code for code in _ITEMS if code in (filing.items or said)]
    amends = filing.form != FORMS[0]
    own = next((said[code] for code in codes if said.get(code)), "")
    # A release may be silent on the worst news, and an amendment's is an old one that would pass for new.
    releases = (press_release(paragraphs(text)) for kind, text in documents if kind.startswith("EX-99"))
    passed_over = amends or (own and codes[0] in _GRAVE)
    story = (None if passed_over else next(filter(None, releases), None)) or Story("", own)
    what = "amends an earlier filing" if amends else _ITEMS[codes[0]] if codes else ""
    body = ". ".join(filter(None, story))
    if not (body or (what and not amends)):
        return []
    # The desk finds a company's name before its ticker, and can then mask it wherever it is written in full.
    name = _name(content, filing.cik)
    if short := short_name(story, name):
        rest = re.escape(name[len(short) :])
        body = re.sub(rf"\b{re.escape(short)}(?i:{rest})?\b", lambda _: name, body)
    subject = f"{name} ({ticker}) {what}".strip()
    return [
        {
            "known_at": known_at,
            "text": _cut(f"{subject}: {body}" if body else subject, _LONGEST_TEXT),
            "publisher": FORM_8K + filing.accession,  # by which a filing is known to be stored
            "summary": _cut(story.lead, _LONGEST_SUMMARY),
        }
    ]


def rows_among(news: pd.DataFrame) -> pd.DataFrame:
    return news[news["publisher"].str.startswith(FORM_8K)]


def may_say_something(filing: Filing) -> bool:
    """An amendment with exhibits alone adds accounts or mends a file."""
    return filing.form == FORMS[0] or (filing.form in FORMS and filing.items != (_EXHIBITS,))


def public_from(accepted: datetime, filed: date) -> pd.Timestamp:
    """EDGAR holds back what comes after its cut-off until it next opens, and dates it that day.

    Any other filing counts from its acceptance, though it often reaches the site a few minutes later.
    """
    day = max(filed, accepted.date())
    # The date alone is no proof of release, since the SEC may move it back for a filer who was held up.
    if day == accepted.date() and accepted.time() > _CUT_OFF:
        days = pd.bdate_range(day + pd.Timedelta(days=1), periods=3)
        day = days.difference(USFederalHolidayCalendar().holidays(days[0], days[-1]))[0].date()
    return NEW_YORK.to_utc(pd.DatetimeIndex([max(accepted, datetime.combine(day, _OPENS))]))[0]


def _name(content: str, cik: int) -> str:
    """As it was then, without its legal form and state. Several companies may share a filing."""
    names = {int(number): name.strip() for name, number in _FILER.findall(content.partition("<DOCUMENT>")[0])}
    return _AFTER_A_NAME.sub("", names.get(cik, "")[:100])


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else (text[:longest].rpartition(" ")[0] or text[: longest - 1]) + "…"
