"""What agents do differently: each plays 4,000 games alone among `racer`.

usage: python benchmarks/habits.py SEATS AGENT...
"""

import sys
from collections import defaultdict

import numpy as np

from dackel_agents import Turns, load, tournament
from dackel_env import Action, beliefs

# By habit, one array of yes or no per batch of decisions in which the question came up.
_answers: dict[str, list[np.ndarray]] = defaultdict(list)


class Watched:
    spec = ""

    def __init__(self) -> None:
        self._agent = load(self.spec)

    def act(self, turns: Turns) -> np.ndarray:
        actions = self._agent.act(turns)
        seen, mask, rows = turns.view, turns.action_mask, np.arange(len(turns))
        lays, animal = actions < Action.PASS, actions % 9
        free = seen["dice_recalled"] - seen["laid"].sum(1)
        no_sure_card = (
            mask[:, Action.PASS] & (seen["phase"] == 2) & ~((free > 0) & mask[:, :9]).any(1)
        )
        stake, has_joker = seen["laid"][:, 0].sum(1), seen["specials"][:, 2] > 0
        risk = 1 - beliefs(turns.observation)[rows, animal]
        calls = mask[:, Action.LOOK] & mask[:, Action.STOP]
        joker = mask[:, Action.JOKER]
        habits = {
            "ends the hand look after one tick": (
                calls & (seen["phase"] == 0) & (seen["hand_ticks"] == 1),
                actions == Action.STOP,
            ),
            'calls "WUFF!" after one tick': (
                calls & (seen["dice_ticks"] == 1),
                actions == Action.STOP,
            ),
            "gambles with no card at stake": (no_sure_card & (stake == 0) & ~has_joker, lays),
            "gambles with 1 or 2 at stake": (
                no_sure_card & (stake > 0) & (stake < 3) & ~has_joker,
                lays,
            ),
            "gambles with 3 or more at stake": (no_sure_card & (stake >= 3) & ~has_joker, lays),
            "the same, holding a joker": (no_sure_card & (stake >= 3) & has_joker, lays),
            "cards laid at a risk above 25%": (lays, risk > 0.25),
            "hides a card when it can": (
                lays & (seen["specials"][:, 0] > 0),
                actions >= Action.HIDE_DOG,
            ),
            "plays an extra before its first card": (
                mask[:, Action.EXTRA] & (stake == 0),
                actions == Action.EXTRA,
            ),
            "plays an extra later": (mask[:, Action.EXTRA] & (stake > 0), actions == Action.EXTRA),
            "spends jokers on 1 or 2 laid cards": (joker & (stake < 3), actions == Action.JOKER),
            "spends jokers on 3 or more": (joker & (stake >= 3), actions == Action.JOKER),
        }
        for name, (asked, does) in habits.items():
            _answers[name].append(does[asked])
        return actions


if __name__ == "__main__":
    table: dict[str, list[str]] = defaultdict(list)
    for Watched.spec in sys.argv[2:]:
        _answers.clear()
        tournament([Watched], field="racer", games=4000, num_players=int(sys.argv[1]))
        for name, answers in _answers.items():
            joined = np.concatenate(answers)
            table[name].append(f"{joined.mean():.0%}" if len(joined) >= 30 else "too rare")
    for name, cells in {"": sys.argv[2:], **table}.items():
        print("|", " | ".join([name, *cells]), "|")
