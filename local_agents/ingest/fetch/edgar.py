"""Statements and insider trades from the SEC's EDGAR."""

import json
import logging
import re
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import Any

import pandas as pd

from local_agents.errors import BadInputError
from local_agents.ingest.fetch import predecessors
from local_agents.ingest.fetch.form4 import FIRST_IN_XML, Filing, read_form4, unread
from local_agents.ingest.fetch.predecessors import KNOWN_PREDECESSORS, SUCCESSION_FORMS
from local_agents.ingest.fetch.progress import Part, Progress
from local_agents.ingest.fetch.request import CONTACT_VARIABLE, could_file
from local_agents.ingest.fetch.service import SERVER_FAULTS, FetchError, NotAvailableError, WebService
from local_agents.ingest.readers.result import Reading
from local_agents.ingest.readers.statements.sec import CompanyFacts, from_company_facts
from local_agents.market.calendar.exchanges import NEW_YORK

REQUESTS_A_SECOND = 8  # The SEC allows a user 10.
NO_CONTACT = (
    "SEC EDGAR asks who is calling; set "
    f"{CONTACT_VARIABLE} to your name and e-mail address, such as 'Ann Lee ann@example.com'"
)

_SITE, _API = "https://www.sec.gov", "https://data.sec.gov"
_CONTACT = re.compile(r"[ -~]*\S@\S+\.[ -~]+", re.ASCII)
_SHORT_HISTORY = timedelta(days=4 * 365)  # A decision reads four years of statements.
_FORMER_CURE = "if the company once filed under another id, give that as --former-cik"
_log = logging.getLogger(__name__)


class NoContactError(NotAvailableError):
    """EDGAR was not asked, so there may well be something to get."""


class Edgar(WebService):
    def __init__(self, contact: str, progress: Progress) -> None:
        if contact and not (contact.isascii() and _CONTACT.fullmatch(contact)):
            raise BadInputError(f"{NO_CONTACT}, on one line in ASCII")
        self.contact, self._progress = contact, progress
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
        ciks, form4s = self._form4s(cik, part, min([first, *days[:1]]))
        empty = self._progress.empty_filings(ciks)
        wanted = unread([each for each in form4s if each.accession not in empty], stored)
        wanted = [each for each in wanted if each.filed >= first]
        if wanted:
            _log.info(f"{part.name}: reading {len(wanted):,} Form 4 filings, {REQUESTS_A_SECOND} a second")
        failures, found = [], not stored.empty
        for filing in wanted:
            self.require()
            try:
                content = self._get(f"{_SITE}/Archives/edgar/data/{filing.cik}/{filing.accession}.txt") or b""
                with self.parsing(f"the Form 4 {filing.accession}"):
                    trades = read_form4(content.decode(errors="replace"), ciks)
            except FetchError as error:
                failures.append(error)
                continue
            if trades:
                found = True
                yield Reading(part.name, pd.DataFrame(trades), [])
            else:
                self._progress.note_empty(ciks, filing.accession)
        if failures:
            raise FetchError(f"{len(failures)} of {len(wanted)} filings could not be read: {failures[0]}")
        if not found:
            raise NotAvailableError(
                f"{self.name} has no insider trades since {first}, as for a fund or a foreign company; "
                "give an earlier --from, or import them"
            )
        yield Reading(part.name, pd.DataFrame(), [])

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

    def _form4s(self, cik: int, part: Part, first: date) -> tuple[list[int], list[Filing]]:
        """The company's ids, and their Form 4s. Amendments would repeat the trades that they correct."""
        filings, former = self._filings(cik, first), _named_predecessors(cik, part)
        if not former and any(each.form in SUCCESSION_FORMS for each in filings):
            with self.parsing("the statements"):
                former = [each for each, _ in self._predecessors(cik, self._facts(cik), part)]
        for each in former:
            filings += self._filings(each, first, typed=each in part.former_ciks)
        return [cik, *former], list({each.accession: each for each in filings if each.form == "4"}.values())

    def _filings(self, cik: int, first: date, *, typed: bool = False) -> list[Filing]:
        """At least those from `first` on. An id that the user `typed` may be nobody's."""
        content = self._get(f"{_API}/submissions/CIK{cik:010}.json", optional=typed)
        if content is None:
            raise BadInputError(f"{self.name} has no filer with CIK {cik}; check --former-cik")
        with self.parsing("the list of filings"):
            filings = json.loads(content)["filings"]
            older = [page["name"] for page in filings["files"] if page["filingTo"] >= first.isoformat()]
            return [
                Filing(cik, form, accession, date.fromisoformat(filed), datetime.fromisoformat(accepted[:19]))
                for page in (filings["recent"], *(self._json(f"{_API}/submissions/{name}") for name in older))
                for form, accession, filed, accepted in zip(
                    *(page[name] for name in ("form", "accessionNumber", "filingDate", "acceptanceDateTime")),
                    strict=True,
                )
                if form in ("4", *SUCCESSION_FORMS) and filed >= FIRST_IN_XML.isoformat()
            ]

    def _cik(self, ticker: str) -> int:
        if could_file(ticker) and not self.contact:
            raise NoContactError(NO_CONTACT)
        if not could_file(ticker) or ticker not in self._ciks:
            raise NotAvailableError(f"{self.name} has no filer with this ticker; import any that you have")
        return self._ciks[ticker]

    @cached_property
    def _ciks(self) -> dict[str, int]:
        with self.parsing("the list of tickers"):
            filers = self._json(f"{_SITE}/files/company_tickers.json").values()
            if not filers:
                raise ValueError("no filers")
            return {filer["ticker"]: int(filer["cik_str"]) for filer in filers}

    def _json(self, url: str) -> Any:
        return json.loads(self._get(url) or b"")

    def _get(self, url: str, *, optional: bool = False) -> bytes | None:
        reply = self.send(url)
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
