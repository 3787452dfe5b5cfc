"""The rules in words for a first-time player, as both the terminal and the page show them."""

from dackel_env import Options
from dackel_env._base.terms import COPIES, SPECIAL_NAMES
from dackel_env._render import counted
from dackel_env._shared import has_one_round

CALLS = {"hand": "Karten hinlegen!", "dice": "WUFF!"}
CALLS_IN_ENGLISH = {"hand": "Cards down!", "dice": "Woof!"}
_SPECIALS = {
    "hide": "keeps your next card face down for the others, until the box is opened.",
    "extra": "makes you lay two cards in one turn instead of one. Play it before both cards.",
    "joker": "replaces a missing die, if you wish. You need one for each bare card.",
}
# A game with a higher limit on its rounds practically never reaches it, so it is not mentioned.
_MOST_ROUNDS_MENTIONED = 30


def goal_in_words(options: Options) -> str:
    """Return a reminder of the goal that is short enough for a heading."""
    if has_one_round(options):
        return "Goal: the fewest cards left after one round"
    return f"Goal: get down to {counted(options.goal, 'card')} left"


def rules_in_words(options: Options, probe: bool) -> dict[str, tuple[str, str]]:
    """Return a title and a text for each topic of the rules, in the order of play."""
    hand_call, dice_call = (f'"{CALLS[at]}" ({CALLS_IN_ENGLISH[at]})' for at in ("hand", "dice"))
    if options.looks:
        hand_ends, dice_end = "for a fixed time", "for a fixed time, and then the box is shut"
    else:
        hand_ends = f"until the round's start player calls {hand_call}"
        dice_end = f"until the start player calls {dice_call} and shuts the box"
    question = " Then you are asked which you remember." if probe else ""
    draw = " and draw a special card" if any(options.specials) else ""
    return {
        "goal": ("Get rid of your cards.", _end_in_words(options)),
        "hand": (
            "Study your hand.",
            f"You see up to {options.hand_size} of your cards {hand_ends}.{question} "
            "You see them again when you lay.",
        ),
        "dice": (
            "Remember the dice.",
            f"You see {options.dice} dice {dice_end}.{question} There is no second look.",
        ),
        "lay": (
            "In turn, lay one card or pass.",
            "All cards go into one row, the snake, marked with their player's number. A pass is "
            "final: you are out for the round. Cards not laid come back in your next hand.",
        ),
        "settle": (
            "When all have passed, the box is opened.",
            "Each card takes a die with its animal, earlier cards first, whoever laid them. If "
            "all that you laid get a die, you are rid of them. If even one gets none (it is "
            f"bare), you take them all back{draw}.",
        ),
    }


def specials_in_words(options: Options) -> dict[str, str]:
    """Return what each kind of special card in this game does, by its name."""
    in_play = (name for name, count in zip(SPECIAL_NAMES, options.specials, strict=True) if count)
    return {name: _SPECIALS[name] for name in in_play}


def _end_in_words(options: Options) -> str:
    start = f"Everyone starts with {options.animals * COPIES}."
    winner = "The player with the fewest cards left wins, and ties share the win."
    if has_one_round(options):
        return f"{start} The game has one round. {winner}"
    end = (
        "The game ends after the round in which anyone is down to "
        f"{counted(options.goal, 'card')} or fewer."
    )
    if options.max_rounds > _MOST_ROUNDS_MENTIONED:
        return f"{start} {end} {winner}"
    limit = f"After {counted(options.max_rounds, 'round')} without that, nobody wins."
    return f"{start} {end} {winner} {limit}"
