"""Names moves, and finds the move that a person's or a model's reply ends in."""

import json
import re
from collections.abc import Sequence

from .._base.checks import integer
from .._base.errors import DackelError, brief
from .._base.terms import ACTIONS, Action
from .phrases import is_only_an_animal, phrase, shorthand

_THINKING = re.compile(r"<(/?)(?:think|thinking|thought|reasoning)>", re.IGNORECASE)
_ANSWER = r"(?:final[ _])?(?:answer|action|move|decision|choice|antwort|aktion|zug)"
_COMMENT = (
    r"reason(?:s|ing)?|rationale|explanation|justification|analysis|thoughts?|thinking|why"
    r"|comment|notes?|confidence|begründung"
)
# This matches a label such as "Final answer:" at the start of a line or of a sentence.
_LABEL = re.compile(
    rf"(?:^|(?<=[.!] ))[*_#> ]{{0,8}}(?:(?:my|mein|meine) )?(?:next |chosen )?"
    rf"(?P<label>{_ANSWER})(?: \d+)?[*_ ]{{0,3}}:",
    re.IGNORECASE,
)
_COMMENT_LABEL = re.compile(rf"[*_#> ]*(?:{_COMMENT})[*_ ]*:", re.IGNORECASE)
_BOXED = re.compile(r"(.*?)\\boxed\s?\{([^{}]*(?:\{[^{}]*\}[^{}]*)?)\}[\s$*.\\)\]]*")
_TAGGED = re.compile(rf"<({_ANSWER})>([^<]*)</\1>$", re.IGNORECASE)
_LATEX = re.compile(r"\\(?:text\w*|math\w*|[ ,;_])|[{}]")
_LIST_MARK = re.compile(r"(?:\d+[.)]|[-*+•])\s+")
_FRAME = re.compile(r"```\w*|\\\[|\\\]|\$\$|[-*_]{3,}")
_DENIAL = re.compile(r"\b(?:not|never|avoid|cannot|nicht)\b|n['\u2019]t\b", re.IGNORECASE)


def move_name(action: int) -> str:
    """Return a move's text, as `describe` lists it and `parse_action` reads it.

    Args:
        action: An action id, from 0 to 22.

    Example:
        >>> move_name(Action.LAY_CAT), move_name(18)
        ('lay cat', 'pass')
    """
    return Action(integer("action", action, 0, ACTIONS - 1)).name.replace("_", " ").lower()


def parse_action(text: str) -> Action:
    r"""Read one move, in English or German, whether or not it is legal.

    The move is the whole text, or its whole last line. It may follow `<think>…</think>` or a label
    such as "Final answer:", and may be in a code fence, `\boxed{}`, JSON or a numbered line. It is
    never picked out of prose, since "not the cat" names a cat too.

    Args:
        text: A move as `describe` lists it, an action's name, or an animal's name. An animal's id
            or a first letter counts only alone, or after its verb.

    Returns:
        The action.

    Raises:
        DackelError: If the text does not end in exactly one move.

    Example:
        >>> parse_action("Lay KATZE"), parse_action("<think>A cat?</think> Final answer: pass")
        (<Action.LAY_CAT: 3>, <Action.PASS: 18>)
    """
    if not isinstance(text, str):
        raise DackelError(f"a move is a text, not {brief(text)}")
    said = without_thinking(text)
    lines = [line.strip() for line in said.splitlines()]
    lines = [line for line in lines if line and not _FRAME.fullmatch(line)]
    if lines:
        for action in (shorthand(said), _in_json(lines), _in_tag(said), _on_last_line(lines)):
            if action is not None:
                return action
    raise DackelError(f"{brief(text)} is not one move, such as 'lay cat', 'hide cat' or 'pass'")


def without_thinking(reply: str) -> str:
    """Return what follows a model's thinking tags, which is nothing if the last is not closed."""
    tags = list(_THINKING.finditer(reply))
    if not tags:
        return reply.strip()
    return reply[tags[-1].end() :].strip() if tags[-1][1] else ""


def _in_json(lines: Sequence[str]) -> Action | None:
    """Read the move from a JSON object at the end, if it holds only a move and comments."""
    starts = [place for place, line in enumerate(lines) if line.lstrip("`").startswith("{")]
    if len(starts) != 1:
        return None
    try:
        pairs = json.loads("\n".join(lines[starts[0] :]).strip("`"), object_pairs_hook=list)
    except (ValueError, RecursionError):
        return None
    told = [(key.lower(), value) for key, value in pairs if not re.fullmatch(_COMMENT, key.lower())]
    match told:
        case [(key, str(move))] if re.fullmatch(_ANSWER, key):
            return phrase(move)
        case [(key, str(verb)), ("animal" | "card", str(animal))] if re.fullmatch(_ANSWER, key):
            return phrase(f"{verb} {animal}")
    return None


def _in_tag(said: str) -> Action | None:
    """Read the move from a tag such as `<answer>` at the end, if that tag occurs only once."""
    match = _TAGGED.search(said)
    return phrase(match[2]) if match and said.count(f"</{match[1]}>") == 1 else None


def _on_last_line(lines: Sequence[str]) -> Action | None:
    """Read the move from the last line, or from a labelled line before a closing comment."""
    *before, last = lines
    if before and _COMMENT_LABEL.match(last) and _LABEL.search(before[-1]):
        *before, last = before
    if (action := _on_line(last)) is None:
        return None
    labels = [match["label"].lower() for match in _LABEL.finditer(last)]
    if not before or any(label.startswith("final") for label in labels):
        return action
    return None if _is_only_mentioned(action, last, before) else action


def _on_line(line: str) -> Action | None:
    if line.count("\\boxed") == 1 and (box := _BOXED.fullmatch(line)):
        return None if _denies(box[1]) else phrase(_LATEX.sub(" ", box[2]))
    line = _without_list_mark(line)
    labels = list(_LABEL.finditer(line))
    return phrase(line[labels[-1].end() :] if labels else line.lstrip("> "))


def _is_only_mentioned(action: Action, line: str, before: Sequence[str]) -> bool:
    """Whether the lines `before` make `line` one option in a list, or a move to avoid."""
    previous = before[-1]
    is_announced = previous.rstrip("*_").endswith(":")
    if is_announced and _denies(previous):
        return True
    if is_only_an_animal(_without_list_mark(line)) and not _LABEL.search(previous):
        return is_announced or bool(_LIST_MARK.match(line)) or _on_line(previous) is not None
    rivals = [_on_line(previous)]
    if _LIST_MARK.match(line):
        items = (_without_list_mark(each) for each in before if _LIST_MARK.match(each))
        rivals += [phrase(re.split(r"[:(,.\u2013\u2014]| - ", item)[0]) for item in items]
    return any(rival not in (None, action) for rival in rivals)


def _denies(text: str) -> bool:
    """Whether the text's last sentence holds a negation, such as "not" or "avoid"."""
    return bool(_DENIAL.search(text.rpartition(". ")[2]))


def _without_list_mark(line: str) -> str:
    return line[mark.end() :] if (mark := _LIST_MARK.match(line)) else line
