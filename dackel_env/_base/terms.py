"""The game's constants: its material, its limits, its phases and its actions."""

from enum import IntEnum

ANIMAL_NAMES = ("dog", "duck", "rabbit", "cat", "cow", "mouse", "horse", "sheep", "pig")
SPECIAL_NAMES = ("hide", "extra", "joker")
RATE_NAMES = ("hand", "focus", "glance", "slip")

# This is the material of the printed game. Options may use less of it, but arrays keep its sizes.
ANIMALS = len(ANIMAL_NAMES)
COPIES = 2
CARDS = ANIMALS * COPIES
HAND_SIZE = 10
DICE = 15
FACES = 6

MIN_ANIMALS = 2
MAX_FACES = ANIMALS
MIN_SEATS, MAX_SEATS = 2, 5
MAX_SNAKE = MAX_SEATS * HAND_SIZE
MAX_TICKS = 8
KINDS = len(SPECIAL_NAMES)
MAX_OF_A_KIND = 9
MAX_SPECIALS = KINDS * MAX_OF_A_KIND
PERCENT = 100

HIDE_CARD, EXTRA_CARD, JOKER_CARD = range(KINDS)
HAND_RATE, FOCUS_RATE, GLANCE_RATE, SLIP_RATE = range(len(RATE_NAMES))
FACE_DOWN = ANIMALS + 1
NOBODY = -1

# A change to the rules, the random numbers or the observation makes a new version.
ENV_VERSION = 0
ENV_ID = f"dackel/drauf-v{ENV_VERSION}"


class Phase(IntEnum):
    """The values of an observation's field `phase`."""

    HAND_LOOK = 0
    DICE_LOOK = 1
    LAYING = 2
    JOKERS = 3
    OVER = 4


class Action(IntEnum):
    """The 23 actions, by their ids in an action mask."""

    LAY_DOG = 0
    LAY_DUCK = 1
    LAY_RABBIT = 2
    LAY_CAT = 3
    LAY_COW = 4
    LAY_MOUSE = 5
    LAY_HORSE = 6
    LAY_SHEEP = 7
    LAY_PIG = 8
    HIDE_DOG = 9
    HIDE_DUCK = 10
    HIDE_RABBIT = 11
    HIDE_CAT = 12
    HIDE_COW = 13
    HIDE_MOUSE = 14
    HIDE_HORSE = 15
    HIDE_SHEEP = 16
    HIDE_PIG = 17
    PASS = 18
    EXTRA = 19
    JOKER = 20
    LOOK = 21
    STOP = 22


# Compiled code needs plain integers for indices and shifts, so it uses these in place of the enums.
HAND_LOOK, DICE_LOOK, LAYING, JOKERS, OVER = map(int, Phase)
ACTIONS = len(Action)
HIDE = int(Action.HIDE_DOG)
PASS = int(Action.PASS)
EXTRA = int(Action.EXTRA)
JOKER = int(Action.JOKER)
LOOK = int(Action.LOOK)
STOP = int(Action.STOP)
