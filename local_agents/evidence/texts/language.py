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
    **{"vi": "Vietnamese", "zh": "Chinese", "bn": "Bengali", "ka": "Georgian", "ta": "Tamil"},
}
_FIRST_OTHER_SCRIPT = "\u0370"
_CLEAR = 13  # in log-likelihood. Names alone take about one English headline in a thousand past it


def likely_languages(text: str) -> tuple[str, ...]:
    """The likeliest first. A short text has several."""
    ranked = _identifier().rank(text.lower())
    letters = [each for each in text if each.isalpha()]
    is_latin = 2 * sum(each < _FIRST_OTHER_SCRIPT for each in letters) >= len(letters)
    ranked = [(code, score) for code, score in ranked if is_latin or code != ENGLISH]
    return tuple(code for code, score in ranked if ranked[0][1] - score < _CLEAR)


def usual_language(feed: Sequence[Sequence[str]]) -> str:
    """What a text is taken for if it could be: that of a feed which is clearly foreign, else English."""
    foreign = [likely for likely in feed if likely[0] != ENGLISH]
    counts = Counter(code for likely in foreign for code in likely)
    counts.update(certain := [likely[0] for likely in foreign if ENGLISH not in likely])
    return counts.most_common(1)[0][0] if 2 * len(foreign) > len(feed) <= 4 * len(certain) else ENGLISH


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # takes a second

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages(list(LANGUAGES))
    return identifier
