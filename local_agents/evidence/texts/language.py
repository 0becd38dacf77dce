"""Which language each text is in, so that a model that cannot read it is not asked."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

ENGLISH = "en"
LANGUAGES = {
    **{"ar": "Arabic", "cs": "Czech", "da": "Danish", "de": "German", "el": "Greek", "en": "English"},
    **{"es": "Spanish", "fa": "Persian", "fi": "Finnish", "fr": "French", "he": "Hebrew", "hi": "Hindi"},
    **{"hu": "Hungarian", "id": "Indonesian", "it": "Italian", "ja": "Japanese", "ko": "Korean"},
    **{"nl": "Dutch", "no": "Norwegian", "pl": "Polish", "pt": "Portuguese", "ro": "Romanian"},
    **{"ru": "Russian", "sv": "Swedish", "th": "Thai", "tr": "Turkish", "uk": "Ukrainian"},
    **{"vi": "Vietnamese", "zh": "Chinese"},
}
_CLEAR = 13  # in log-likelihood. Names alone take about one English headline in a thousand past it


def language_of(text: str) -> str | None:
    """None where the text is too short to tell."""
    ranked = _identifier().rank(text.lower())
    best, score = ranked[0]
    runner_up = ranked[1][1] if best == ENGLISH else dict(ranked)[ENGLISH]
    return str(best) if score - runner_up >= _CLEAR else None


def usual_language(found: Sequence[str | None]) -> str:
    """What texts that are too short to tell are taken for: that of most of their feed, else English."""
    counts = Counter(each for each in found if each)
    commonest, count = counts.most_common(1)[0] if counts else (ENGLISH, 0)
    return commonest if count > len(found) / 2 else ENGLISH


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # takes a second

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages(list(LANGUAGES))
    return identifier
