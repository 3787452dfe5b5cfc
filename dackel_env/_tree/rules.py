"""The rules in plain Python. Piles have no order: a chance node picks each card as it is drawn."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self, TypeVar

from .._base.terms import (
    ANIMALS,
    COPIES,
    EXTRA,
    EXTRA_CARD,
    HIDE,
    HIDE_CARD,
    JOKER,
    JOKER_CARD,
    LOOK,
    NOBODY,
    PASS,
    STOP,
    Phase,
)
from .._options import Options, rates_by_seat
from .chance import (
    UNNOTICED,
    Cards,
    Event,
    Kind,
    Odds,
    drawn_from,
    events,
    joint,
    noticing,
    without,
)
from .notes import HIDDEN, UNKNOWN, LookNote, Notes, names_of

# With shaped rewards, each card of lead over the other seats' mean is worth this much.
LEAD_VALUE = 0.1


@dataclass(eq=False)
class SeatState:
    """One seat's cards and memory. No value is changed in place, so a shallow copy is enough."""

    seat: int
    rates: tuple[int, ...]
    pile: Cards  # These cards were never drawn.
    on_top: Cards = ()  # These were put back on top of the pile, and are drawn first.
    hand: Cards = ()
    specials: Cards = ()
    shown: Counter[int] = field(default_factory=Counter)
    noticed: Cards = ()
    unnoticed_dice: Cards = ()
    recall: Cards = ()
    glimpse: Cards = ()
    passed: bool = False
    bare: int = 0
    notes: Notes = field(default_factory=Notes)
    earlier_notes: tuple[Notes, ...] = ()


class LaidCard(NamedTuple):
    seat: int
    animal: int
    face_down: bool


class Position:
    """The state of a game. If `event` is set it is a chance node, and else seat `turn` moves.

    The agenda lists what must happen before the next decision: chance nodes, and methods to call.
    """

    def __init__(self, options: Options) -> None:
        self.options = options
        pile = tuple(sorted([*range(options.animals)] * COPIES))
        self.players = [SeatState(*each, pile) for each in enumerate(rates_by_seat(options))]
        self.shuffled_specials = tuple(Counter(dict(enumerate(options.specials))).elements())
        self.specials_below: Cards = ()  # Used ones lie under the pile, in this order.
        self.specials_used: Cards = ()
        self.snake: tuple[LaidCard, ...] = ()
        self.dice: Cards = ()
        self.settled_dice: Cards = ()
        self.phase, self.round, self.start, self.turn = Phase.HAND_LOOK, 0, 0, NOBODY
        self.hand_ticks = self.dice_ticks = self.owed = 0
        self.truncated = False
        self.rewards = self.returns = (0.0,) * options.num_players
        self._agenda: tuple[Event | Callable[[Position], None], ...] = ()
        self._then(Event(Kind.START, NOBODY), Position._start_round)

    def __deepcopy__(self, _: Any) -> Self:
        return self.copy()

    def __str__(self) -> str:
        lines = [
            f"round {self.round}, {self.phase.name.lower()}, dice [{names_of(self.dice)}], "
            f"snake [{names_of(card.animal for card in self.snake)}]"
        ]
        for player in self.players:
            lines.append(
                f"seat {player.seat}: {len(self.cards_of(player))} cards left, "
                f"hand [{names_of(player.hand)}], recall [{names_of(player.recall)}]"
            )
        return "\n".join(lines)

    def copy(self) -> Self:
        twin = _shallow_copy(self)
        twin.players = [_shallow_copy(player) for player in self.players]
        return twin

    def clockwise(self, first: int) -> list[SeatState]:
        return self.players[first:] + self.players[:first]

    def laid_by(self, player: SeatState) -> Cards:
        return tuple(card.animal for card in self.snake if card.seat == player.seat)

    def cards_of(self, player: SeatState) -> Cards:
        return player.pile + player.on_top + player.hand + self.laid_by(player)

    # These methods list and apply the outcomes of chance nodes.

    @property
    def event(self) -> Event | None:
        return self._agenda[0] if self._agenda and isinstance(self._agenda[0], Event) else None

    def odds(self, event: Event) -> Odds:
        """Return the outcomes of a chance node, each with its probability."""
        player, animals = self.players[event.seat], self.options.animals
        hand, focus, glance, slip = player.rates
        match event.kind:
            case Kind.START:
                return drawn_from(tuple(range(len(self.players))), 1)
            case Kind.DRAW:
                return drawn_from(player.pile, len(event.items))
            case Kind.DRAW_SPECIAL:
                return drawn_from(self.shuffled_specials or self.specials_below[:1], 1)
            case Kind.ROLL:
                each = [drawn_from(self.options.dice_faces[die], 1) for die in event.items]
            case Kind.NOTICE_CARDS:
                each = [noticing(animal, hand, 0, animals) for animal in event.items]
            case Kind.NOTICE_DICE:
                each = [
                    noticing(animal, focus if animal in player.noticed else glance, slip, animals)
                    for animal in event.items
                ]
        return joint(tuple(each), event.is_ordered)

    def happen(self, outcome: int) -> None:
        """Resolve the current chance node with one of the outcomes that `odds` lists."""
        self._resolve(outcome)
        self._go_on()

    def _then(self, *steps: "Event | Callable[[Position], None]") -> None:
        self._agenda = steps + self._agenda

    def _go_on(self) -> None:
        """Work through the agenda, until a seat must move or a chance node has several outcomes."""
        while self._agenda:
            if not isinstance(step := self._agenda[0], Event):
                self._agenda = self._agenda[1:]
                step(self)
            elif len(odds := self.odds(step)) == 1:
                self._resolve(odds[0][0])
            else:
                return

    def _resolve(self, outcome: int) -> None:
        event, self._agenda = self.event, self._agenda[1:]
        assert event
        player, labels = self.players[event.seat], event.labels(outcome)
        match event.kind:
            case Kind.START:
                self.start = outcome
            case Kind.DRAW:
                player.pile, player.hand = without(player.pile, labels), player.hand + labels
            case Kind.DRAW_SPECIAL:
                self._draw_special(player, outcome)
            case Kind.ROLL:
                self.dice += labels
            case Kind.NOTICE_CARDS:
                player.noticed += tuple(label for label in labels if label != UNNOTICED)
            case Kind.NOTICE_DICE:
                for animal, label in zip(event.items, labels, strict=True):
                    if label != UNNOTICED:
                        player.unnoticed_dice = without(player.unnoticed_dice, [animal])
                        player.recall += (label,)
                        player.glimpse += (label,)

    # These functions carry out one decision of the seat to move.

    def legal_actions(self) -> list[int]:
        if self.turn == NOBODY:
            return []
        player = self.players[self.turn]
        if self.phase < Phase.LAYING:
            return self._calls() if self.turn == self.start else [LOOK]
        if self.phase == Phase.JOKERS:
            return [PASS, JOKER] if player.specials.count(JOKER_CARD) >= player.bare else [PASS]
        legal = sorted(set(player.hand))
        if HIDE_CARD in player.specials:
            legal += [HIDE + animal for animal in legal]
        if not self.owed:
            legal.append(PASS)
        if EXTRA_CARD in player.specials and len(player.hand) > max(self.owed, 1):
            legal.append(EXTRA)
        return legal

    def play(self, action: int) -> None:
        """Carry out one of the `legal_actions`."""
        player, self.turn = self.players[self.turn], NOBODY
        self.rewards = (0.0,) * len(self.players)
        for other in self.players:
            seen = HIDDEN if HIDE <= action < PASS and other is not player else action
            other.notes = other.notes._replace(moves=(*other.notes.moves, (player.seat, seen)))
        if self.phase == Phase.LAYING:
            self._lay_or_pass(player, action)
        elif self.phase == Phase.JOKERS:
            self._answer_jokers(player, action)
        elif player.seat == self.start:
            self._call(action)
        else:  # In glimpse mode, another seat has just seen its glimpse.
            self._ask_in_look(self.clockwise(player.seat)[1])
        self._go_on()

    # A round begins with two looks: players study their cards, and then the dice.

    def _start_round(self) -> None:
        self.phase, self.dice = Phase.HAND_LOOK, ()
        draws: list[Event] = []
        for player in self.players:
            player.notes = Notes(self.start)
            player.hand, player.on_top = player.on_top, ()
            missing = min(self.options.hand_size - len(player.hand), len(player.pile))
            draws += events(Kind.DRAW, player.seat, range(missing))
        self._then(*draws, *events(Kind.ROLL, NOBODY, range(self.options.dice)), Position._tick)

    def _tick(self) -> None:
        chances: list[Event] = []
        if self.phase == Phase.HAND_LOOK:
            self.hand_ticks += 1
            for player in self.players:
                player.unnoticed_dice = self.dice
                unnoticed = without(player.hand, player.noticed)
                chances += events(Kind.NOTICE_CARDS, player.seat, unnoticed)
        else:
            self.dice_ticks += 1
            for player in self.players:
                player.glimpse = ()
                chances += events(Kind.NOTICE_DICE, player.seat, player.unnoticed_dice)
        self._then(*chances, Position._after_tick)

    def _after_tick(self) -> None:
        if self.options.glimpse and self.phase == Phase.DICE_LOOK:
            self._ask_in_look(self.clockwise(self.start)[1])
        elif len(calls := self._calls()) > 1:
            self._ask_in_look(self.players[self.start])
        else:
            self._call(calls[0])

    def _calls(self) -> list[int]:
        looks = self.options.looks
        ticks = (self.hand_ticks, self.dice_ticks)[self.phase]
        if ticks == (looks[self.phase] if looks else self.options.max_look):
            return [STOP]
        return [LOOK] if looks else [LOOK, STOP]

    def _ask_in_look(self, player: SeatState) -> None:
        self.turn = player.seat
        self._note_look(player)

    def _note_look(self, player: SeatState) -> None:
        look = LookNote(
            self.hand_ticks, self.dice_ticks, _sort(player.noticed), _sort(player.recall)
        )
        if look not in player.notes.looks:
            player.notes = player.notes._replace(looks=(*player.notes.looks, look))

    def _call(self, action: int) -> None:
        if action == STOP:
            self.phase = Phase(self.phase + 1)
        if self.phase < Phase.LAYING:
            self._tick()
            return
        self.turn = self.start
        for player in self.players:
            self._note_look(player)
            player.notes = player.notes._replace(hand=_sort(player.hand))

    # After the looks, players take turns to lay a card or to pass.

    def _spend(self, player: SeatState, kind: int) -> None:
        player.specials = without(player.specials, [kind])
        self.specials_used += (kind,)

    def _lay_or_pass(self, player: SeatState, action: int) -> None:
        if action == EXTRA:
            self._spend(player, EXTRA_CARD)
            self.owed = (self.owed or 1) + 1
        elif action != PASS:
            face_down, animal = divmod(action, ANIMALS)
            if face_down:
                self._spend(player, HIDE_CARD)
            player.hand = without(player.hand, [animal])
            self.snake += (LaidCard(player.seat, animal, bool(face_down)),)
            self.owed = max(self.owed - 1, 0)
        if action == PASS or not player.hand:
            player.on_top, player.hand, player.passed = player.hand, (), True
        waiting = [other for other in self.clockwise(player.seat + 1) if not other.passed]
        if waiting:
            self.turn = player.seat if self.owed else waiting[0].seat
        else:
            self._open_box()

    # Once all have passed, the round is settled: each laid card needs a die.

    def _open_box(self) -> None:
        self.phase, self.settled_dice, unused = Phase.JOKERS, self.dice, list(self.dice)
        self.snake = tuple(LaidCard(card.seat, card.animal, False) for card in self.snake)
        # Face-down cards are revealed by taking each move from the notes of the seat that made it.
        moves = tuple(
            self.players[seat].notes.moves[place]
            for place, (seat, _) in enumerate(self.players[0].notes.moves)
        )
        for player in self.players:
            player.bare = 0
            player.notes = player.notes._replace(moves=moves, dice=_sort(self.dice))
        for card in self.snake:
            if card.animal in unused:
                unused.remove(card.animal)
            else:
                self.players[card.seat].bare += 1
        self._ask_for_jokers(self.clockwise(self.start))

    def _ask_for_jokers(self, players: list[SeatState]) -> None:
        for player in players:
            if 1 <= player.bare <= len(player.specials):
                self.turn = player.seat
                return
        self._settle()

    def _answer_jokers(self, player: SeatState, action: int) -> None:
        if action == JOKER:
            for _ in range(player.bare):
                self._spend(player, JOKER_CARD)
            player.bare = 0
        order = self.clockwise(self.start)
        self._ask_for_jokers(order[order.index(player) + 1 :])

    def _settle(self) -> None:
        self.specials_below, self.specials_used = self.specials_below + self.specials_used, ()
        failed = tuple(player.seat for player in self.clockwise(self.start) if player.bare)
        for player in self.players:
            laid = self.laid_by(player)
            if player.bare:
                player.on_top, player.shown = laid + player.on_top, player.shown | Counter(laid)
            elif player.shown:
                player.shown = player.shown - Counter(laid)
            player.passed, player.noticed, player.recall = False, (), ()
            player.notes = player.notes._replace(failed=failed)
        self.snake, self.hand_ticks, self.dice_ticks = (), 0, 0
        lucky = failed[: len(self.shuffled_specials + self.specials_below)]
        self._then(*(Event(Kind.DRAW_SPECIAL, seat) for seat in lucky), Position._end_round)

    def _draw_special(self, player: SeatState, kind: int) -> None:
        is_secret = bool(self.shuffled_specials)  # Everyone saw the used cards go below.
        if is_secret:
            self.shuffled_specials = without(self.shuffled_specials, [kind])
        else:
            self.specials_below = self.specials_below[1:]
        player.specials += (kind,)
        for other in self.players:
            drawn = player.seat, UNKNOWN if is_secret and other is not player else kind
            other.notes = other.notes._replace(specials=(*other.notes.specials, drawn))

    def _end_round(self) -> None:
        left = [len(self.cards_of(player)) for player in self.players]
        is_won = min(left) <= self.options.goal
        self._pay(left, is_won)
        self.round += 1
        if is_won or self.round == self.options.max_rounds:
            self.phase, self.truncated = Phase.OVER, not is_won
            return
        for player in self.players:
            player.earlier_notes += (player.notes,)
        self.start = self.clockwise(self.start)[1].seat
        self._start_round()

    def _pay(self, left: list[int], is_won: bool) -> None:
        """Set the rewards, so that a seat's return is its result, or else its shaped lead."""
        seats, fewest = len(left), min(left)
        if is_won:
            shares = [(cards == fewest) / left.count(fewest) for cards in left]
            due = [(share * seats - 1) / (seats - 1) for share in shares]
        elif self.options.reward == "shaped":
            due = [LEAD_VALUE * ((sum(left) - mine) / (seats - 1) - mine) for mine in left]
        else:
            return
        self.rewards = tuple(new - old for new, old in zip(due, self.returns, strict=True))
        self.returns = tuple(due)


_Thing = TypeVar("_Thing")


def _shallow_copy(thing: _Thing) -> _Thing:
    """Copy an object faster than `copy.copy`, since tree searches copy at every node."""
    twin = object.__new__(type(thing))
    vars(twin).update(vars(thing))
    return twin


def _sort(cards: Cards) -> Cards:
    return tuple(sorted(cards))
