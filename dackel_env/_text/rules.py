"""Explains the rules in English, leaving out what the game's options turn off."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from statistics import mean
from typing import Any

from .._base.settings import read_as
from .._base.terms import ANIMAL_NAMES, COPIES, SPECIAL_NAMES
from .._options import Options, has_one_round
from .position import counted

_SPECIALS = (
    'Hide: "hide dog" lays a dog face down. The others see who laid it, but not its animal.',
    'Extra: "extra" adds a card to your turn, if your hand holds one more. You cannot pass until '
    "you have laid them all.",
    'Joker: once the box is open, "joker" spends one for each of your bare cards, and you do not '
    'fail. It takes enough jokers for all of them. "pass" keeps your jokers.',
)


def describe_rules(options: Options | Mapping[str, Any] | None = None, short: bool = False) -> str:
    """Explain the rules of the game with these options in English, as a prompt for one player.

    Args:
        options: An `Options`, such as `env.options` or `turns.options`, or its keywords. None is
            the default game.
        short: Give only a reminder of a few sentences, for a model that is trained on the game.

    Example:
        >>> describe_rules({"num_players": 2}).split(". ")[0]
        'You are playing Dackel drauf!, a game of memory and luck for 2 players'
    """
    game = read_as(Options, options or {})
    if short:
        return " ".join(_reminder(game))
    parts = (_aim(game), _round(game), _memory(game), _specials(game))
    return "\n\n".join(filter(None, ("\n".join(lines) for lines in parts)))


def _has_more_rounds(game: Options) -> bool:
    return not has_one_round(game) and game.max_rounds > 1


def _reminder(game: Options) -> Iterator[str]:
    """Yield the sentences of the short rules."""
    yield f"Lay cards that match the box's {_dice(game)}, or pass."
    yield "If one is unmatched, you take all yours back."
    if has_one_round(game):
        yield "The fewest cards win."
    else:
        yield f"The fewest cards win, once a player has {game.goal} or fewer."
    if not game.looks and game.max_look > 1:
        yield 'Before laying, "look" shows everybody more, and "stop" ends the look.'
    if game.glimpse:
        yield "Add up your glimpses of the dice yourself."
    if _has_more_rounds(game):
        yield from (rule for count, rule in zip(game.specials, _SPECIALS, strict=True) if count)


def _dice(game: Options) -> str:
    return "1 die" if game.dice == 1 else f"{game.dice} dice"


def _aim(game: Options) -> Iterator[str]:
    names = ANIMAL_NAMES[: game.animals]
    yield (
        f"You are playing Dackel drauf!, a game of memory and luck for {game.num_players} players. "
        f"Each has a shuffled pile of {COPIES * len(names)} cards, with {COPIES} of each animal: "
        f"{', '.join(names)}."
    )
    if has_one_round(game):
        yield "The game has one round. Those with the fewest cards after it share the win."
    elif game.max_rounds == 1:
        yield (
            f"The game has one round. If it leaves a player with {counted(game.goal, 'card')} or "
            "fewer, those with the fewest cards share the win. Otherwise there is no winner."
        )
    else:
        yield (
            f"The game ends after a round that leaves a player with {counted(game.goal, 'card')} "
            "or fewer. Those with the fewest cards share the win. Without that, it ends with no "
            f"winner after {counted(game.max_rounds, 'round')}."
        )
    probabilities = [
        mean(Fraction(die.count(animal), len(die)) for die in game.dice_faces)
        for animal in range(len(names))
    ]
    odds = ", ".join(
        f"{name} {float(each):.0%}" for name, each in zip(names, probabilities, strict=True)
    )
    odds = f"a die shows {odds}" if len(set(probabilities)) > 1 else "all come up equally often"
    yield f"A box holds {_dice(game)} with animals on the faces. On average, {odds}."


def _round(game: Options) -> Iterator[str]:
    yield "A round:"
    hand = counted(min(game.hand_size, COPIES * game.animals), "card")
    hand = f"up to {hand}" if _has_more_rounds(game) else hand
    yield f"1. All draw a hand of {hand}, and the dice are rolled."
    ticks = game.looks or ((1, 1) if game.max_look == 1 else None)
    yield "2. All look at their hands, and then at the dice. Then the box is shut. " + (
        f"The hand look lasts {counted(ticks[0], 'tick')}, and the dice look {ticks[1]}."
        if ticks
        else f"Each look lasts at most {game.max_look} ticks. After a tick before that, the start "
        'player says "look" to give everybody another one, or "stop" to end the look.'
    )
    yield (
        "3. All see their whole hands. From the start player on, each in turn adds a card to a row "
        'called the snake, as in "lay dog", or says "pass" and is out of the round. This goes on '
        "until all have passed or have no hand left."
    )
    yield (
        "4. The box is opened. From the snake's first card on, each card takes an unused die with "
        "its animal. A card that finds none is bare."
    )
    yield (
        "5. Whoever has a bare card fails, and takes back all of their cards from the snake. The "
        "others discard theirs."
    )
    if _has_more_rounds(game):
        yield (
            "6. Unless the game is over, the next player starts a round. All keep the cards of "
            "their last hand that they did not discard, and fill it up from their piles."
        )


def _memory(game: Options) -> Iterator[str]:
    yield (
        "What you notice in a look depends on four rates of yours. In each tick of the hand look, "
        "you notice each card with the chance `hand`. In each tick of the dice look, you notice "
        "each new die with the chance `focus` if you noticed its animal in your hand, and else "
        "with the chance `glance`. With the chance `slip`, you store a noticed die as a random "
        "animal. So with rates below 100% the box may hold dice that you do not recall, and with a "
        "`slip` above 0% your recall may be wrong."
    )
    if game.glimpse:
        yield (
            "After each tick of the dice look you get a glimpse of the dice that you noticed in "
            "that tick. Nobody keeps a tally of them for you, so add them up yourself. "
            "When you are asked for a move, give one, even if only one is legal."
        )


def _specials(game: Options) -> Iterator[str]:
    kinds = list(zip(game.specials, SPECIAL_NAMES, _SPECIALS, strict=True))
    pile = ", ".join(counted(count, name) for count, name, _ in kinds if count)
    # A special card is drawn at the end of a round, so a game of one round has no use for any.
    if pile and _has_more_rounds(game):
        yield (
            f"Whoever fails draws a special card in secret, from a pile of {pile}. "
            "Used ones go back under the pile, and nobody draws while it is empty."
        )
        yield from (f"- {rule}" for count, _, rule in kinds if count)
