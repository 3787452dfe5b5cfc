"""Recognises the English and German phrases that mean exactly one move."""

import re

from .._base.terms import ANIMAL_NAMES, HIDE, Action

_GERMAN = ("hund", "ente", "hase", "katze", "kuh", "maus", "pferd", "schaf", "schwein")
_ANIMALS = {
    word: animal
    for animal, names in enumerate(zip(ANIMAL_NAMES, _GERMAN, strict=True))
    for word in names
} | {
    "dackel": ANIMAL_NAMES.index("dog"),
    "hasen": ANIMAL_NAMES.index("rabbit"),
    "kaninchen": ANIMAL_NAMES.index("rabbit"),
}
_IDS = {str(animal): animal for animal in range(len(ANIMAL_NAMES))}
_SHORTHANDS = _IDS | {"p": Action.PASS, "e": Action.EXTRA, "j": Action.JOKER}

# These words may precede a move. None changes its meaning, as "not", "if" or "could" would.
_INTENT = (
    r"(?:(?:my|the) )?(?:final )?(?:move|answer|action|choice) is(?: to)?|ich(?: werde)?"
    r"|(?:i )?(?:(?:will|ll|am going to|m going to) )?(?:(?:choose|chose|decide|want)(?: to)?|say)"
    r"|(?:i )?(?:will|ll)|i (?:am|m) going to|i"
)
_ARTICLE = r"(?:(?:an?|the|my|d(?:ie|en|as)|m?ein(?:en?)?) )?"
_ANIMAL = rf"(?:{_ARTICLE}(?P<name>{'|'.join(_ANIMALS)})(?: card)?)"
_ANIMAL_OR_ID = rf"(?:{_ANIMAL}|(?P<id>[0-8]))"
_LAY, _USE = r"(?:lay(?: down)?|play|legen?|spiele)", r"(?:(?:use|play|spend|spiele|nutze) )?"
_FACE_DOWN = r"(?:face ?down|verdeckt)"

# Each pattern has its action id. If it names an animal, that animal's id is added to it.
_PHRASES = [
    (re.compile(rf"(?:(?:{_INTENT}) )?(?:{phrase})"), action)
    for phrase, action in (
        (rf"{_LAY} {_ANIMAL_OR_ID}", 0),
        (rf"{_ANIMAL}(?: legen)?", 0),
        (rf"(?:hide|h|(?:{_LAY} )?{_FACE_DOWN}) {_ANIMAL_OR_ID}", HIDE),
        (rf"{_LAY} {_ANIMAL_OR_ID} {_FACE_DOWN}", HIDE),
        (rf"{_ANIMAL} {_FACE_DOWN}(?: legen)?", HIDE),
        (r"(?:play )?pass|passen?", Action.PASS),
        (rf"{_USE}{_ARTICLE}extra(?: card)?", Action.EXTRA),
        (rf"{_USE}{_ARTICLE}jokers?(?: card)?", Action.JOKER),
        (r"look(?: on| again)?", Action.LOOK),
        (r"stop(?: looking)?|wuff|karten hinlegen", Action.STOP),
    )
]
_EMPHASIS = " *_`\"'\u2018\u2019\u201c\u201d\u201e\u00ab\u00bb\ufeff\u200b"
# This punctuation is ignored. Question marks, tags, tildes and minus signs carry a meaning.
_PUNCTUATION = re.compile(rf"[{_EMPHASIS}\s.,:;!\u2026\u2013\u2014()\[\]#$]|-(?!\d)")


def shorthand(text: str) -> Action | None:
    """Return the move that a single digit or letter stands for, or None for any other text."""
    action = _SHORTHANDS.get(text.strip().strip(_EMPHASIS).lower())
    return None if action is None else Action(action)


def phrase(text: str) -> Action | None:
    """Return the move that the whole text names, or None if it says anything else."""
    if text.strip().rstrip(_EMPHASIS).endswith((",", ":", ";")):  # The sentence is unfinished.
        return None
    words = _words(text)
    for pattern, action in _PHRASES:
        if match := pattern.fullmatch(words):
            found = match.groupdict()
            animal = _ANIMALS.get(found.get("name", "")) or _IDS.get(found.get("id", ""), 0)
            return Action(action + animal)
    return None


def is_only_an_animal(text: str) -> bool:
    """Whether the text is an animal's name and nothing else."""
    return _words(text) in _ANIMALS


def _words(text: str) -> str:
    return " ".join(_PUNCTUATION.sub(" ", text.lower()).split())
