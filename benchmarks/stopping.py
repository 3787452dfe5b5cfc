"""How soon `until_clear` stops at a real lead, and how often it finds one where there is none.

usage: python benchmarks/stopping.py
"""

import numpy as np

from dackel_agents import tournament
from dackel_agents._evaluation.tournament.planning.config import TournamentConfig
from dackel_agents._evaluation.tournament.planning.plan import Plan
from dackel_agents._evaluation.tournament.statistics.summary import Totals

TRIALS, GAMES = 1000, 10_000


def false_alarms() -> float:
    """A coin decides each game, since two copies of an agent would tie on every deal."""
    config = TournamentConfig(
        agents=["racer", "racer"], env={"num_players": 2}, until_clear=True, games=GAMES
    )
    plan, rng, alarms = Plan(config, [0, 1]), np.random.default_rng(0), 0
    rows = plan.rows()
    for _ in range(TRIALS):
        wins = rng.random(len(rows)) < 0.5
        rows["win_share"] = np.stack([wins, ~wins], 1)
        alarms += any(Totals(rows[:stop], 2, True).is_clear() for stop in plan.stages(rows))
    return alarms / TRIALS


if __name__ == "__main__":
    how = {"games": GAMES, "until_clear": True, "num_players": 2}
    played = [len(tournament(["trusting", "racer"], seed=seed, **how).games) for seed in range(101)]
    print(f"trusting against racer: {np.median(played):.0f} games, and at most {max(played)}")
    print(f"Equal agents are called unequal in {false_alarms():.1%} of {TRIALS:,} tournaments")
