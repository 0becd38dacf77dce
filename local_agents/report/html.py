"""A report as one HTML file. The template escapes every string in it."""

from base64 import b64encode
from functools import cache
from hashlib import sha256

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from local_agents.report.blocks import Report, anchor, cell
from local_agents.report.charts.drawing import MOST_KEYS
from local_agents.report.decision import decision_report, order_text, outcome_line
from local_agents.storage import drafting


def write_page(report: Report) -> None:
    """In pieces, so that thousands of decisions are never in memory as one text."""
    pieces = _template().generate(report=report)
    # A file's name can hold bytes that are no UTF-8.
    with drafting(report.path) as draft, draft.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(pieces)


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("local_agents.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": cell, "anchor": anchor, "kind": lambda each: type(each).__name__}
    environment.globals |= {each.__name__: each for each in (decision_report, order_text, outcome_line)}
    script = environment.get_template("page.js").render()  # the one script that the page's policy allows
    digest = b64encode(sha256(script.encode()).digest()).decode()
    names = {"script": Markup(script), "script_hash": digest, "most_keys": MOST_KEYS}
    return environment.get_template("page.html", globals=names)
