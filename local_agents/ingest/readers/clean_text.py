"""Users' text made fit to store: one line, with no control characters or HTML entities."""

import html
import re
import unicodedata

import pandas as pd

_CONTROL = re.compile("\x1b\\[[\\d;]*m|[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufeff]")
_ENTITY = re.compile(r"&#?\w{1,32};")
# Controls, combining accents, spaces other than single plain ones, and entities.
_UNTIDY = (
    "[\x00-\x1f\x7f-\xa0\u0300-\u036f\u2000-\u200a\u2028-\u202f\u205f-\u2069\u3000\u3099\u309a\ufeff]"
    r"|  |^ | $|&#?\w+;"
)


def tidy(texts: pd.Series) -> pd.Series:
    untidy = texts.str.contains(_UNTIDY)
    return texts.mask(untidy, texts[untidy].map(_tidy)) if untidy.any() else texts


def _tidy(text: str) -> str:
    # Whole entities only: html.unescape alone would find one in "R&regulation".
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return " ".join(unicodedata.normalize("NFC", _CONTROL.sub(" ", text)).split())
