"""The rules in plain Python, dealt from the engine's chance streams, which are stated anew here."""

from dackel_env import Options
from dackel_env._tree.chance import UNNOTICED, Kind, outcome_of
from dackel_env._tree.rules import Position

MASK = 2**64 - 1
GOLDEN = 0x9E3779B97F4A7C15
START, PILE, SPECIAL_PILE, ROLL, NOTICE_CARD, NOTICE_DIE = range(6)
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


class Oracle:
    """Gives each event of `table` the outcome that the engine's game of this seed has."""

    def __init__(self, seed, **options):
        self.seed, self.table = seed, Position(Options(**options))
        self.rates = [PROFILES[name] for name in options["memory"]]
        self.animals = options.get("animals", 9)
        self.faces = self.table.options.dice_faces if "dice" in options else FACES
        self.piles = [
            shuffled(sorted([*range(self.animals)] * 2), chance(seed, PILE, 0, seat))
            for seat in range(options["num_players"])
        ]
        kinds = [kind for kind, count in enumerate(options["specials"]) for _ in range(count)]
        self.special_pile = shuffled(kinds, chance(seed, SPECIAL_PILE))
        self.round = self.tick = None
        self.deal()

    def step(self, action):
        self.table.play(action)
        self.deal()

    def deal(self):
        while event := self.table.event:
            outcome = outcome_of(self.labels(event), event.is_ordered)
            assert outcome in dict(self.table.odds(event))
            self.table.happen(outcome)

    def labels(self, event):
        table, seat = self.table, event.seat
        if self.round != table.round:
            self.round, self.missed = table.round, {}
            roll = chance(self.seed, ROLL, table.round)
            self.dice = [faces[roll(die, len(faces))] for die, faces in enumerate(self.faces)]
        match event.kind:
            case Kind.START:
                return [chance(self.seed, START)(0, len(table.players))]
            case Kind.DRAW:
                return self.piles[seat][-len(table.players[seat].pile) :][: len(event.items)]
            case Kind.DRAW_SPECIAL:
                return [self.special_pile[-len(table.shuffled_specials)]]
            case Kind.ROLL:
                return [self.dice[die] for die in event.items]
        if self.tick != (tick := (table.round, table.hand_ticks, table.dice_ticks, seat)):
            notice = self.notice_dice if table.dice_ticks else self.notice_cards
            self.tick, self.by_animal = tick, notice(table.players[seat])
        return [self.by_animal[animal].pop() for animal in event.items]

    def notice_cards(self, player):
        below = chance(self.seed, NOTICE_CARD, self.round, player.seat, self.table.hand_ticks)
        return [
            [
                animal if below(animal, 100, copy) < self.rates[player.seat][0] else UNNOTICED
                for copy in range(player.hand.count(animal) - player.noticed.count(animal))
            ]
            for animal in range(9)
        ]

    def notice_dice(self, player):
        _, focus, glance, slip = self.rates[player.seat]
        below = chance(self.seed, NOTICE_DIE, self.round, player.seat, self.table.dice_ticks)
        missed = self.missed.setdefault(player.seat, dict(enumerate(self.dice)))
        labels = [[] for _ in range(9)]
        for die, animal in list(missed.items()):
            label = UNNOTICED
            if below(die, 100) < (focus if animal in player.noticed else glance):
                percent, any_animal = divmod(below(die, 100 * self.animals, half=1), self.animals)
                label = any_animal if percent < slip else animal
                del missed[die]
            labels[animal].append(label)
        return labels
