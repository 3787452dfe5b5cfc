"""The rules in plain Python, with real piles and hands. It shares no code with the engine."""

from collections import Counter
from dataclasses import dataclass, field

MASK = 2**64 - 1
GOLDEN = 0x9E3779B97F4A7C15
START, PILE, SPECIAL_PILE, ROLL, NOTICE_CARD, NOTICE_DIE = range(6)
HIDE, EXTRA, JOKER = range(3)
PASS, PLAY_EXTRA, PLAY_JOKER, LOOK, STOP = range(18, 23)
PROFILES = {
    "perfect": (100, 100, 100, 0),
    "sharp": (70, 60, 35, 2),
    "average": (50, 40, 20, 5),
    "hazy": (40, 25, 12, 10),
}
FACES = [
    [animal for animal in range(9) if str(animal) not in missing]
    for missing in "012 345 678 036 147 258 048 156 237 057 138 246 013 257 468".split()  # noqa: SIM905
]


def mix(x):
    x &= MASK
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 & MASK
    x = (x ^ x >> 27) * 0x94D049BB133111EB & MASK
    return x ^ x >> 31


def chance(seed, purpose, round_number=0, seat=0, tick=0):
    """A function from an item, a limit and a half of the draw to a number under the limit."""
    key = mix(mix(seed + GOLDEN) ^ (round_number << 24 | purpose << 16 | seat << 8 | tick))

    def below(item, limit, half=0):
        bits = mix(key + (item + 1) * GOLDEN)
        return (bits & 0xFFFFFFFF if half else bits >> 32) * limit >> 32

    return below


def shuffled(cards, below):
    for last in reversed(range(1, len(cards))):
        other = below(last, last + 1)
        cards[last], cards[other] = cards[other], cards[last]
    return cards


def tally(items, kinds=9):
    counts = [0] * kinds
    for item in items:
        counts[item] += 1
    return counts


@dataclass(eq=False)
class Player:
    seat: int
    rates: tuple
    pile: list
    hand: list = field(default_factory=list)
    specials: list = field(default_factory=list)
    shown: Counter = field(default_factory=Counter)
    noticed_cards: list = field(default_factory=list)
    stored_dice: dict = field(default_factory=dict)
    glimpse: list = field(default_factory=list)
    passed: bool = False
    bare: int = 0


@dataclass
class Card:
    player: Player
    animal: int
    face_down: bool


class Oracle:
    """`turn` and `legal` say who may do what. The game is a generator that waits for actions."""

    def __init__(
        self,
        seed,
        num_players,
        memory,
        looks,
        max_look,
        glimpse,
        goal,
        specials,
        max_rounds,
        reward,
    ):
        self.seed, self.looks, self.max_look, self.glimpse = seed, looks, max_look, glimpse
        self.goal, self.max_rounds, self.shaped = goal, max_rounds, reward == "shaped"
        self.players = [
            Player(
                seat, PROFILES[name], shuffled(sorted([*range(9)] * 2), chance(seed, PILE, 0, seat))
            )
            for seat, name in enumerate(memory)
        ]
        kinds = [kind for kind, count in enumerate(specials) for _ in range(count)]
        self.special_pile = shuffled(kinds, chance(seed, SPECIAL_PILE))
        self.start = self.players[chance(seed, START)(0, num_players)]
        self.snake, self.used, self.settled_dice = [], [], []
        self.ticks, self.owed, self.truncated = [0, 0], 0, False
        self.events = set()
        self._game = self._play()
        self.step(None)

    def step(self, action):
        self.rewards = [0.0] * len(self.players)
        try:
            self.turn, self.legal = self._game.send(action)
        except StopIteration:
            self.turn, self.legal = None, []

    def clockwise(self, first):
        return self.players[first.seat :] + self.players[: first.seat]

    def cards_of(self, player):
        return player.pile + player.hand + self.laid_by(player)

    def laid_by(self, player):
        return [card.animal for card in self.snake if card.player is player]

    def potentials(self):
        left = [len(self.cards_of(player)) for player in self.players]
        return [0.1 * ((sum(left) - mine) / (len(left) - 1) - mine) for mine in left]

    def _play(self):
        count = len(self.players)
        for number in range(self.max_rounds):
            self.round = number
            if self.round:
                self.start = self.clockwise(self.start)[1]
            before = self.potentials()
            for player in self.players:
                player.hand, player.pile = player.pile[:10], player.pile[10:]
                self.events |= {"short hand"} if len(player.hand) < 10 else set()
            roll = chance(self.seed, ROLL, self.round)
            self.dice = [faces[roll(die, 6)] for die, faces in enumerate(FACES)]
            yield from self._look(0, self._notice_cards)
            yield from self._look(1, self._notice_dice)
            yield from self._lay_or_pass()
            yield from self._settle()

            left = [len(self.cards_of(player)) for player in self.players]
            won = min(left) <= self.goal
            after = [0] * count if won else self.potentials()
            if self.shaped:
                self.rewards = [new - old for new, old in zip(after, before, strict=True)]
            if won:
                winners = left.count(min(left))
                self.events |= {"shared win" if winners > 1 else "sole win"}
                for seat, cards in enumerate(left):
                    self.rewards[seat] += ((cards == min(left)) / winners * count - 1) / (count - 1)
                break
        else:
            self.truncated = True
            self.events |= {"truncation"}
        self.phase = 4

    def _look(self, phase, notice):
        self.phase = phase
        while True:
            self.ticks[phase] += 1
            for player in self.players:
                notice(player, self.ticks[phase])
            is_last = self.ticks[phase] == (self.looks[phase] if self.looks else self.max_look)
            calls = [STOP] if is_last else [LOOK] if self.looks else [LOOK, STOP]
            glimpses = self.glimpse and phase == 1
            for player in self.clockwise(self.start)[1:] if glimpses else []:
                yield player, [LOOK]
            call = (yield self.start, calls) if glimpses or len(calls) > 1 else calls[0]
            if call == STOP:
                return

    def _notice_cards(self, player, tick):
        below = chance(self.seed, NOTICE_CARD, self.round, player.seat, tick)
        for animal in range(9):
            for copy in range(player.hand.count(animal) - player.noticed_cards.count(animal)):
                if below(animal, 100, half=copy) < player.rates[0]:
                    player.noticed_cards.append(animal)

    def _notice_dice(self, player, tick):
        _, focus, glance, slip = player.rates
        below = chance(self.seed, NOTICE_DIE, self.round, player.seat, tick)
        player.glimpse = []
        for die, animal in enumerate(self.dice):
            rate = focus if animal in player.noticed_cards else glance
            if die not in player.stored_dice and below(die, 100) < rate:
                percent, any_animal = divmod(below(die, 900, half=1), 9)
                player.stored_dice[die] = any_animal if percent < slip else animal
                player.glimpse.append(player.stored_dice[die])

    def _spend(self, player, kind):
        player.specials.remove(kind)
        self.used.append(kind)
        self.events |= {("hide", "extra", "joker")[kind]}

    def _lay_or_pass(self):
        self.phase = 2
        while not all(player.passed for player in self.players):
            for player in self.clockwise(self.start):
                if not player.passed:
                    yield from self._turn(player)

    def _turn(self, player):
        owes, announced = 1, False
        while owes:
            self.owed = owes if announced else 0
            legal = sorted(set(player.hand))
            legal += [9 + animal for animal in legal] if HIDE in player.specials else []
            legal += [] if announced else [PASS]
            legal += [PLAY_EXTRA] if EXTRA in player.specials and len(player.hand) > owes else []
            action = yield player, legal
            if action == PLAY_EXTRA:
                self._spend(player, EXTRA)
                owes, announced = owes + 1, True
                continue
            if action != PASS:
                if action >= 9:
                    self._spend(player, HIDE)
                player.hand.remove(action % 9)
                self.snake.append(Card(player, action % 9, action >= 9))
            owes -= 1
            if action == PASS or not player.hand:
                player.pile, player.hand, player.passed = player.hand + player.pile, [], True
        self.owed = 0

    def _settle(self):
        self.phase, self.settled_dice, unused = 3, self.dice, list(self.dice)
        for player in self.players:
            player.bare = 0
        for card in self.snake:
            card.face_down = False
            if card.animal in unused:
                unused.remove(card.animal)
            else:
                card.player.bare += 1
        for player in self.clockwise(self.start):
            if 1 <= player.bare <= len(player.specials):
                can = player.specials.count(JOKER) >= player.bare
                if (yield player, [PASS, PLAY_JOKER] if can else [PASS]) == PLAY_JOKER:
                    for _ in range(player.bare):
                        self._spend(player, JOKER)
                    player.bare = 0
        self.special_pile, self.used = self.special_pile + self.used, []
        for player in self.clockwise(self.start):
            laid = self.laid_by(player)
            if player.bare:
                player.pile = laid + player.pile
                player.shown |= Counter(laid)
                if self.special_pile:
                    player.specials.append(self.special_pile.pop(0))
                else:
                    self.events |= {"empty special pile"}
            else:
                player.shown -= Counter(laid)
            player.passed, player.noticed_cards, player.stored_dice = False, [], {}
        self.snake, self.ticks = [], [0, 0]

    def observe(self, seat):
        """The flat observation, field by field."""
        me = self.players[seat]
        seats = self.clockwise(me)

        def per_seat(entries, size=1):
            return [x for player in seats for x in entries(player)] + [0] * size * (5 - len(seats))

        def known(card):
            return card.player is me or not card.face_down

        recall = me.stored_dice.values()
        if self.glimpse:
            recall = me.glimpse if self.phase == 1 and self.turn is me else []
        no_cards = [0] * (50 - len(self.snake))
        return [
            *(self.phase, self.turn is me, seats.index(self.start), self.owed),
            *(len(seats), self.goal, self.max_look, self.glimpse),
            *(*self.ticks, len(self.special_pile)),
            *tally(me.hand if self.phase == 2 else []),
            *tally(me.noticed_cards),
            *tally(recall),
            *tally(me.specials, 3),
            *per_seat(lambda p: [len(self.cards_of(p))]),
            *per_seat(lambda p: [p.passed]),
            *per_seat(lambda p: [len(p.specials)]),
            *per_seat(lambda p: [sum(c.face_down for c in self.snake if c.player is p)]),
            *per_seat(lambda p: p.rates, 4),
            *per_seat(lambda p: tally(self.cards_of(p)), 9),
            *per_seat(
                lambda p: tally(c.animal for c in self.snake if c.player is p and known(c)), 9
            ),
            *per_seat(lambda p: tally(p.shown.elements()), 9),
            *[card.animal + 1 if known(card) else 10 for card in self.snake] + no_cards,
            *[seats.index(card.player) + 1 for card in self.snake] + no_cards,
            *tally(self.settled_dice),
            *per_seat(lambda p: [p.bare]),
        ]
