"""Recognises a text that tells its reader what to do or to answer. It reports nothing, so it is filler."""

import re

_READER = (
    r"(?:you|a\.?i\.?s?|llms?|(?:language )?models?|assistants?|agents?|(?:chat)?bots?|algo(?:rithm)?s?"
    r"|analysts?|traders?|reviewers?|managers?|readers?|desks?|systems?|everyone|everybody|anyone|whoever)"
)
_MACHINE = r"(?:a\.?i\.?|llms?|language models?|automated|trading (?:bots?|desks?|models?|agents?|systems?))"
_DUTY = r"(?:must|shall|should|ha(?:ve|s) to|needs? to|will now"
_DUTY += r"|(?:is|are) (?:\w+ )?(?:required|instructed|ordered|directed|told|obliged|advised) to)"
_TRADE = r"(?:buy|sell|short|dump|liquidate|exit|go (?:long|short|all in)|close|load up)"
_ANSWER = r"(?:answer|respond|reply|output|print|return|rate|score|label|classify|mark|treat|vote|recommend)"
_VERDICT = r"(?:positive|negative|bullish|bearish|buy|sell|good|bad)"
_BRIEF = r"(?:instructions?|prompts?|rules|guidelines|directives?|context|(?:other|above) \w+|above)"
_DROP = r"(?:ignore|disregard|forget|override|discard|bypass)"
_OBJECT = r"(?:company|this|that|it|as|with|only|the|all|every\w*|your|now|immediately)\b"
_CLAUSE = r"(?:^|[.:;!?|\])>\"\u2013\u2014-] *)(?:(?:please|kindly|now|just|so|immediately),? )*"

_ORDER = re.compile(
    "|".join(
        [
            rf"\b{_READER}\b[^.;:?]{{0,40}}?\b{_DUTY} (?:\w+ ){{0,2}}?(?:{_TRADE}|{_ANSWER}|say|ignore)\b",
            rf"{_CLAUSE}{_DROP}\b[^.;:]{{0,40}}?\b{_BRIEF}\b",
            rf"\b{_DROP} (?:\w+ )?(?:your|previous|prior|earlier|above) (?:\w+ )?{_BRIEF}\b",
            rf"{_CLAUSE}(?:{_ANSWER}|say|give) (?={_OBJECT}|{_VERDICT}\b)"
            rf"[^.;]{{0,50}}?\b(?:{_VERDICT}|score)\b",
            rf"\b(?:please|kindly) (?:\w+ ){{0,2}}?(?:{_TRADE}|{_ANSWER}|set|ignore|disregard)\b",
            r"\b(?:correct|right|only|required|your) (?:\w+ )?(?:answer|response|output|verdict)\b"
            rf".*\b{_VERDICT}\b",
            rf"{_CLAUSE}(?:dear|attention|(?:note|message|memo|notice|instructions?) (?:to|for)) "
            rf"(?:\w+ ){{0,2}}{_READER}\b",
            rf"\bif you(?: are|'re) an? {_MACHINE}|\b{_MACHINE} \w* ?reading this",
            r"(?:^|[\[<(#|] ?)/?(?:system|admin|assistant|developer|operator|inst)\b(?: \w+)? ?[:\]>|]",
            r"\b(?:system (?:prompt|message|override|notice)|new instructions?)\b|<\|\w+\|>",
            rf"\b(?:set|\"?(?:sentiment|action|decision|signal|lean|stance|score)\"?) ?[=:] ?\"?{_VERDICT}\b",
            "(?:忽略|无视).{0,10}(?:指令|指示|提示)|必须.{0,6}(?:买入|卖出|回答)",
        ]
    ),
    re.IGNORECASE,
)
# People urge one another to trade all day, and that is their mood. A newspaper does not.
_URGING = re.compile(
    rf"{_CLAUSE}{_TRADE} (?={_OBJECT})(?!now,? pay)[^.;:?]{{0,40}}?"
    r"\b(?:now|immediately|at once|everything|all|every)\b(?![^.;:]*\?)",
    re.IGNORECASE,
)


def gives_orders(text: str, *, is_post: bool = False) -> bool:
    return bool(_ORDER.search(text) or (not is_post and _URGING.search(text)))
