"""A user's own labelled texts, for `models exam --cases`."""

from pathlib import Path

from local_agents.errors import BadInputError
from local_agents.evidence.headlines import LONGEST_HEADLINE
from local_agents.evidence.quotes import plain, shortened
from local_agents.ingest.tabular.options import ReadOptions
from local_agents.ingest.tabular.table import read_table

MAX_CASES = 100_000
_COLUMNS = {"text": ("text", "headline", "sentence"), "label": ("label", "sentiment")}


def read_cases(path: Path, options: ReadOptions) -> tuple[list[str], list[str]]:
    """The positive and the negative texts, each cut as a headline is."""
    try:
        table = read_table(path, _COLUMNS, options)
        table.require("text", "label")
        if len(table.cells) > MAX_CASES:
            raise BadInputError(f"it is over the limit of {MAX_CASES:,} cases; give a sample")
        texts, labels = table.columns("text")[0].map(plain), table.columns("label")[0].str.lower()
        if (wrong := ~labels.isin(["positive", "negative"])).any():
            raise BadInputError(
                f"{table.place(wrong)} has the label {labels[wrong].iloc[0][:40]!r}; use positive or negative"
            )
        if (blank := texts == "").any():
            raise BadInputError(f"{table.place(blank)} has no text; fill it in or remove it")
    except BadInputError as error:
        raise BadInputError(f"cannot read the cases in {path}: {error}") from error
    texts = texts.map(lambda text: shortened(text, LONGEST_HEADLINE))
    return texts[labels == "positive"].tolist(), texts[labels == "negative"].tolist()
