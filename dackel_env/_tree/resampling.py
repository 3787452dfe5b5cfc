"""Samples a whole game history in which one seat learns exactly what its notes say."""

from collections.abc import Sequence
from random import Random

from .._base.terms import HIDE
from .._options import Options
from .chance import UNNOTICED, Event, Kind, outcome_of, without
from .guesses import Guesser
from .notes import HIDDEN, Notes
from .rules import Position


def history_for(
    options: Options, me: int, rounds: Sequence[Notes], rng: Random, swaps: int = 20
) -> list[int]:
    """Sample the chance outcomes and actions of a game in which seat `me` takes these notes.

    With `swaps=0` this is fast, and gives a history that is possible but not fairly drawn.
    """
    return _Replay(options, me, rounds, rng, swaps).history()


class _Replay:
    """Plays a new game, and steers every chance node and move to match the notes."""

    def __init__(
        self, options: Options, me: int, rounds: Sequence[Notes], rng: Random, swaps: int
    ) -> None:
        self._table, self._me, self._rounds, self._rng = Position(options), me, rounds, rng
        guesser = Guesser(options, me, rounds, rng, swaps)
        self._piles = [guesser.pile(seat) for seat in range(options.num_players)]
        self._special_pile = guesser.special_pile()
        self._dice = [guesser.dice(notes) for notes in rounds]
        self._dice_answered: set[tuple[int, int, int]] = set()  # Each is (round, tick, die).

    def history(self) -> list[int]:
        table, history = self._table, []
        moves = [(notes, place) for notes in self._rounds for place in range(len(notes.moves))]
        moves.reverse()
        while (event := table.event) or moves:
            if event:
                history.append(self._outcome(event))
                table.happen(history[-1])
            else:
                history.append(self._action(*moves.pop()))
                table.play(history[-1])
        return history

    def _action(self, notes: Notes, place: int) -> int:
        seat, action = notes.moves[place]
        if action != HIDDEN:
            return action
        laid_later = [later for who, later in notes.moves[place:] if who == seat and later < HIDE]
        return HIDE + self._rng.choice(without(self._table.players[seat].hand, laid_later))

    def _outcome(self, event: Event) -> int:
        if labels := self._labels(event):
            return outcome_of(labels, event.is_ordered)
        outcomes, chances = zip(*self._table.odds(event), strict=True)
        return int(self._rng.choices(outcomes, chances)[0])

    def _labels(self, event: Event) -> list[int] | None:
        """Return the labels that this chance node must give, or None if any will do."""
        table = self._table
        match event.kind:
            case Kind.START:
                return [self._rounds[0].start]
            case Kind.DRAW:
                undrawn = self._piles[event.seat][-len(table.players[event.seat].pile) :]
                return undrawn[: len(event.items)]
            case Kind.DRAW_SPECIAL:
                return [self._special_pile[-len(table.shuffled_specials)]]
            case Kind.ROLL:
                return [self._dice[table.round][die][0] for die in event.items]
        now = table.hand_ticks, table.dice_ticks
        coming = [look for look in self._rounds[table.round].looks if look[:2] >= now]
        if event.seat != self._me or not coming:
            return None
        # I cannot tell in which tick between two of my turns I noticed it, so use the first.
        if event.kind == Kind.NOTICE_DICE:
            return [self._stored_now(animal) for animal in event.items]
        missing = without(coming[0].noticed, table.players[self._me].noticed)
        return [
            animal if event.items[:place].count(animal) < missing.count(animal) else UNNOTICED
            for place, animal in enumerate(event.items)
        ]

    def _stored_now(self, animal: int) -> int:
        """Return the label that this tick gives to the next unnoticed die of this animal."""
        number, tick = self._table.round, self._table.dice_ticks
        die, stored = next(
            (die, stored)
            for die, (shown, stored) in enumerate(self._dice[number])
            if shown == animal
            and (stored.label == UNNOTICED or tick <= stored.after + 1)
            and (number, tick, die) not in self._dice_answered
        )
        self._dice_answered.add((number, tick, die))
        return stored.label if tick == stored.after + 1 else UNNOTICED
