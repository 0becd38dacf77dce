"""Statements, insider trades and 8-K reports from the SEC's EDGAR."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from functools import cached_property
from typing import Any

import pandas as pd

from local_agents.errors import BadInputError
from local_agents.ingest.fetch import form8k, predecessors
from local_agents.ingest.fetch.filings import Filing, listed_filings
from local_agents.ingest.fetch.form4 import FIRST_IN_XML, read_form4, unread
from local_agents.ingest.fetch.predecessors import KNOWN_PREDECESSORS, SUCCESSION_FORMS
from local_agents.ingest.fetch.progress import CURRENT_REPORTS, Part, Progress
from local_agents.ingest.fetch.request import CONTACT_VARIABLE, could_file
from local_agents.ingest.fetch.service import SERVER_FAULTS, FetchError, NotAvailableError, WebService
from local_agents.ingest.readers.result import Reading
from local_agents.ingest.readers.statements.sec import CompanyFacts, from_company_facts
from local_agents.market.calendar.exchanges import NEW_YORK
from local_agents.market.kinds import FORM_8K
from local_agents.progress.reporting import counted

REQUESTS_A_SECOND = 8  # The SEC allows a user 10.
NO_CONTACT = (
    "SEC EDGAR asks who is calling; set "
    f"{CONTACT_VARIABLE} to your name and e-mail address, such as 'Ann Lee ann@example.com'"
)

_SITE, _API = "https://www.sec.gov", "https://data.sec.gov"
_CONTACT = re.compile(r"[ -~]*\S@\S+\.[ -~]+", re.ASCII)
_SHORT_HISTORY = timedelta(days=4 * 365)  # A decision reads four years of statements.
_LONG_WEEKEND = timedelta(days=4)
_FORMS_READ = ("4", *form8k.FORMS, *SUCCESSION_FORMS)
_FORMER_CURE = "if the company once filed under another id, give that as --former-cik"


class NoContactError(NotAvailableError):
    """EDGAR was not asked, so there may well be something to get."""


class Edgar(WebService):
    def __init__(self, contact: str, progress: Progress) -> None:
        if contact and not (contact.isascii() and _CONTACT.fullmatch(contact)):
            raise BadInputError(f"{NO_CONTACT}, on one line in ASCII")
        self.contact, self._progress = contact, progress
        self._listed_for = ""
        self._pages: dict[str, Any] = {}  # of one ticker's lists, which two of its parts read
        # A refusal is not retried: each request during a block makes it longer.
        super().__init__(
            "SEC EDGAR",
            f"{_SITE}/",
            per_second=REQUESTS_A_SECOND,
            retried=SERVER_FAULTS,
            headers={"User-Agent": f"local-agents {contact}"},
        )

    def statements(self, part: Part) -> Iterator[Reading]:
        """Those of the present filer are given even if its predecessors' then fail."""
        cik = self._cik(part.name)
        with self.parsing("the statements"):
            document, former = self._facts(cik), []
            try:
                for earlier_cik, earlier in self._predecessors(cik, document, part):
                    document = predecessors.joined(document, earlier)
                    former.append(str(earlier_cik))
            except FetchError:
                if predecessors.filing_days(document):
                    yield self._statements(part.name, document, [])
                raise
            days, notes = predecessors.filing_days(document), []
            if former:
                notes = [f"it once filed under CIK {' and '.join(former)}, whose statements are included"]
            elif days and days[-1] - days[0] < _SHORT_HISTORY:
                notes = [f"the statements of its present CIK {cik} start on {days[0]}; {_FORMER_CURE}"]
            yield self._statements(part.name, document, notes)

    def insider_trades(self, part: Part, stored: pd.DataFrame) -> Iterator[Reading]:
        """The trades of one filing at a time. Any filings that failed are named after the last."""
        cik, days = self._cik(part.name), NEW_YORK.local_dates(stored["known_at"]).date
        first = max(min([part.first or date.min, *days[-1:]]), FIRST_IN_XML)
        ciks, filings = self._company_filings(cik, part, min([first, *days[:1]]))
        # Amendments would repeat the trades that they correct.
        form4s = {each.accession: each for each in filings if each.form == "4"}
        empty = self._progress.empty_filings(ciks)
        wanted = unread([each for each in form4s.values() if each.accession not in empty], stored)
        yield from self._read_each(
            part,
            ciks,
            [each for each in wanted if each.filed >= first],
            lambda filing: read_form4(self._submission(filing).decode(errors="replace"), ciks),
            lacking=f"insider trades since {first}" if stored.empty else "",
        )

    def current_reports(self, part: Part, news: pd.DataFrame) -> Iterator[Reading]:
        """Its 8-Ks as news, in the same way. The store alone says which are there already."""
        cik, stored = self._cik(part.name), form8k.rows_among(news)
        days = NEW_YORK.local_dates(stored["known_at"]).date
        # The last one stored may have been filed some days before it was known.
        first = max(min([part.first or date.min, *(days[-1:] - _LONG_WEEKEND)]), form8k.FIRST_WITH_ITEMS)
        ciks, filings = self._company_filings(cik, part, first)
        done = {*stored["publisher"].str.removeprefix(FORM_8K), *self._progress.empty_filings(ciks)}
        wanted = {
            each.accession: each
            for each in predecessors.while_the_company(filings, ciks)
            if form8k.may_say_something(each) and each.filed >= first and each.accession not in done
        }
        yield from self._read_each(
            part,
            ciks,
            list(wanted.values()),
            lambda filing: form8k.read_form8k(self._submission(filing, form8k.MOST_BYTES), filing, part.name),
            lacking=f"8-K filings since {first}" if stored.empty else "",
        )

    def _read_each(
        self,
        part: Part,
        ciks: list[int],
        wanted: Sequence[Filing],
        read: Callable[[Filing], list[dict[str, object]]],
        *,
        lacking: str,
    ) -> Iterator[Reading]:
        """`lacking` names what was looked for, if the store holds none of it."""
        failures, forms = [], "8-K filings" if part.kind == CURRENT_REPORTS else "Form 4 filings"
        with counted(f"Fetching {part.name}", wanted, forms) as filings:
            for filing in filings:
                self.require()
                try:
                    with self.parsing(f"the Form {filing.form} {filing.accession}"):
                        rows = read(filing)
                except FetchError as error:
                    failures.append(error)
                    continue
                if rows:
                    lacking = ""
                    yield Reading(part.name, pd.DataFrame(rows), [])
                else:
                    self._progress.note_empty(ciks, filing.accession)
        if failures:
            raise FetchError(f"{len(failures)} of {len(wanted)} filings could not be read: {failures[0]}")
        if lacking:
            raise NotAvailableError(
                f"{self.name} has no {lacking}, as for a fund or a foreign company; "
                "give an earlier --from, or import them"
            )
        yield Reading(part.name, pd.DataFrame(), [])

    def _submission(self, filing: Filing, most_bytes: int | None = None) -> bytes:
        url = f"{_SITE}/Archives/edgar/data/{filing.cik}/{filing.accession}.txt"
        return self._get(url, most_bytes=most_bytes) or b""

    def _statements(self, ticker: str, document: CompanyFacts, notes: list[str]) -> Reading:
        try:
            rows, profile, warnings = from_company_facts(document)
        except BadInputError as error:
            # With no cause the document is sound, and holds no figure of use.
            none = f"{self.name} has no statements, as for a fund; import any you have, or {_FORMER_CURE}"
            raise error.__cause__ or NotAvailableError(none) from None
        return Reading(ticker, rows, warnings + notes, profile)

    def _predecessors(
        self, cik: int, document: CompanyFacts, part: Part
    ) -> Iterator[tuple[int, CompanyFacts]]:
        """With their statements, the latest first."""
        if named := _named_predecessors(cik, part):
            found = {each: self._facts(each) for each in named}
            if unknown := [each for each in part.former_ciks if not found.get(each, document)["facts"]]:
                raise BadInputError(
                    f"{self.name} has no statements under CIK {unknown[0]}; check --former-cik"
                )
            yield from sorted(found.items(), key=lambda each: predecessors.filing_days(each[1]), reverse=True)
            return
        for sender in predecessors.first_senders(document):
            if sender != cik and predecessors.continues(document, earlier := self._facts(sender)):
                yield sender, earlier

    def _facts(self, cik: int) -> CompanyFacts:
        content = self._get(f"{_API}/api/xbrl/companyfacts/CIK{cik:010}.json", optional=True)
        with self.parsing("the statements"):
            document = {"facts": {}} if content is None else json.loads(content)
            predecessors.filing_days(document)  # A broken document fails here, before it is joined.
        return document

    def _company_filings(self, cik: int, part: Part, first: date) -> tuple[list[int], list[Filing]]:
        """The company's ids, the present one first, and the filings under each."""
        if self._listed_for != part.name:
            self._listed_for, self._pages = part.name, {}
        filings, former = self._filings(cik, first), _named_predecessors(cik, part)
        if not former and any(each.form in SUCCESSION_FORMS for each in filings):
            with self.parsing("the statements"):
                former = [each for each, _ in self._predecessors(cik, self._facts(cik), part)]
        for each in former:
            filings += self._filings(each, first, typed=each in part.former_ciks)
        return [cik, *former], filings

    def _filings(self, cik: int, first: date, *, typed: bool = False) -> list[Filing]:
        """At least those from `first` on. An id that the user `typed` may be nobody's."""
        with self.parsing("the list of filings"):
            filings = self._page(f"CIK{cik:010}.json", optional=typed)
            if filings is None:
                raise BadInputError(f"{self.name} has no filer with CIK {cik}; check --former-cik")
            recent, files = (filings["filings"][name] for name in ("recent", "files"))
            older = (self._page(page["name"]) for page in files if page["filingTo"] >= first.isoformat())
            return [
                filing
                for page in (recent, *older)
                for filing in listed_filings(cik, page, _FORMS_READ, FIRST_IN_XML)
            ]

    def _page(self, name: str, *, optional: bool = False) -> Any:
        if name not in self._pages:
            content = self._get(f"{_API}/submissions/{name}", optional=optional)
            self._pages[name] = None if content is None else json.loads(content)
        return self._pages[name]

    def _cik(self, ticker: str) -> int:
        if could_file(ticker) and not self.contact:
            raise NoContactError(NO_CONTACT)
        if not could_file(ticker) or ticker not in self._ciks:
            raise NotAvailableError(f"{self.name} has no filer with this ticker; import any that you have")
        return self._ciks[ticker]

    @cached_property
    def _ciks(self) -> dict[str, int]:
        with self.parsing("the list of tickers"):
            filers = json.loads(self._get(f"{_SITE}/files/company_tickers.json") or b"").values()
            if not filers:
                raise ValueError("no filers")
            return {filer["ticker"]: int(filer["cik_str"]) for filer in filers}

    def _get(self, url: str, *, optional: bool = False, most_bytes: int | None = None) -> bytes | None:
        reply = self.send(url, most_bytes=most_bytes)
        if reply.status_code in (403, 429):
            raise self.stop(
                f"{self.name} is limiting requests (HTTP {reply.status_code}); wait ten minutes, and check "
                f"that {CONTACT_VARIABLE} holds a real name and address"
            )
        if optional and reply.status_code == 404:
            return None
        if not reply.ok:
            raise FetchError(f"{self.name} refused {url} (HTTP {reply.status_code}); try again later")
        return reply.content


def _named_predecessors(cik: int, part: Part) -> list[int]:
    named = dict.fromkeys([*KNOWN_PREDECESSORS.get(cik, ()), *part.former_ciks])
    return [each for each in named if each != cik]
