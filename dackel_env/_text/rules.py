"""The rules in sentences, for the options at hand."""

from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import Any

from .._base.settings import read_as
from .._base.terms import ANIMAL_NAMES, COPIES, SPECIAL_NAMES
from .._options import Options
from .position import counted

_SPECIALS = (
    'Hide: "hide cat" lays a cat face down. The others see who laid it, but not its animal.',
    'Extra: "extra" adds a card to your turn. You cannot pass until you have laid them all.',
    'Joker: once the box is open, "joker" spends one for each of your bare cards, and you do not '
    'fail. It takes enough jokers for all of them. "pass" keeps your jokers.',
)


def describe_rules(options: Options | Mapping[str, Any] | None = None) -> str:
    """The rules of the game with these options, in English, as a prompt for one player.

    Args:
        options: An `Options`, such as `env.options` or `turns.options`, or its keywords. None is
            the default game.

    Example:
        >>> describe_rules({"num_players": 2}).split(". ")[0]
        'You are playing Dackel drauf!, a game of memory and luck for 2 players'
    """
    game = read_as(Options, options or {})
    parts = (_aim(game), _round(game), _memory(game), _specials(game))
    return "\n\n".join(filter(None, ("\n".join(lines) for lines in parts)))


def has_one_round(options: Options) -> bool:
    return options.goal >= COPIES * options.animals


def _aim(game: Options) -> Iterator[str]:
    names = ANIMAL_NAMES[: game.animals]
    yield (
        f"You are playing Dackel drauf!, a game of memory and luck for {game.num_players} players. "
        f"Each has a shuffled pile of {COPIES * len(names)} cards, with {COPIES} of each animal: "
        f"{', '.join(names)}."
    )
    if has_one_round(game):
        yield "The game has one round. Those with the fewest cards after it share the win."
    else:
        yield (
            f"The game ends after a round that leaves a player with {counted(game.goal, 'card')} "
            "or fewer. Those with the fewest cards share the win. Without that, it ends with no "
            f"winner after {counted(game.max_rounds, 'round')}."
        )
    chances = [
        [die.count(each) / len(die) for die in game.dice_faces] for each in range(len(names))
    ]
    shares = [f"{fmean(by_die):.0%}" for by_die in chances]
    odds = ", ".join(f"{name} {share}" for name, share in zip(names, shares, strict=True))
    odds = f"a die shows {odds}" if len(set(shares)) > 1 else "all come up equally often"
    dice = "1 die" if game.dice == 1 else f"{game.dice} dice"
    yield f"A box holds {dice} with animals on the faces. On average, {odds}."


def _round(game: Options) -> Iterator[str]:
    yield "A round:"
    yield f"1. All draw a hand of up to {counted(game.hand_size, 'card')}, and the dice are rolled."
    yield "2. All look at their hands, and then at the dice. Then the box is shut. " + (
        f"The hand look lasts {counted(game.looks[0], 'tick')}, and the dice look {game.looks[1]}."
        if game.looks
        else f"Each look lasts at most {counted(game.max_look, 'tick')}. After a tick, the start "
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
    if not has_one_round(game):
        yield "6. The next player starts a round. Cards that were not discarded are drawn first."


def _memory(game: Options) -> Iterator[str]:
    yield (
        "You notice only part of what you look at, by four rates. In each tick of the hand look, "
        "you notice each card with the chance `hand`. In each tick of the dice look, you notice "
        "each new die with the chance `focus` if you noticed its animal in your hand, and else "
        "with the chance `glance`. With the chance `slip`, you store a noticed die as a random "
        "animal. So the box may hold dice that you do not recall, and your recall may be wrong."
    )
    if game.glimpse:
        yield (
            "After each tick of the dice look you get a turn, and a glimpse of the dice that you "
            "noticed in that tick. You are not shown them again, so add them up yourself. "
            "Then give one of your legal moves, even if there is only one."
        )


def _specials(game: Options) -> Iterator[str]:
    kinds = list(zip(game.specials, SPECIAL_NAMES, _SPECIALS, strict=True))
    if pile := ", ".join(counted(count, name) for count, name, _ in kinds if count):
        yield (
            f"Whoever fails draws a special card in secret, from a pile of {pile}. "
            "Used ones go back under the pile."
        )
        yield from (f"- {rule}" for count, _, rule in kinds if count)
