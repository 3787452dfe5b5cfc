"""How often the intervals of `fit_memory` hold the rates of simulated participants."""

import argparse
import itertools
from collections.abc import Iterable, Sequence

import numpy as np

import dackel_env
from dackel_agents._play.participants.fit import fit_memory
from dackel_env import Action, GameRecord, Phase, view

RATES = ("hand", "focus", "glance", "slip")


def simulated_game(memory: object, rounds: int, seed: int, label: str | None = None) -> GameRecord:
    """Seat 0 answers every probe with the engine's own recall. Calls are random, and all pass."""
    env = dackel_env.env(num_players=2, memory=memory, max_rounds=rounds)
    env.reset(seed)
    rng, looks = np.random.default_rng(seed), []
    for number in range(1, rounds + 1):
        while (table := view(env.state()))["phase"] < Phase.LAYING:
            env.step(Action.STOP if rng.random() < 0.4 else Action.LOOK)
        for at in ("hand", "dice"):
            ticks, recall = int(table[f"{at}_ticks"]), table[f"{at}_recalled"][0]
            looks.append(
                {"round": number, "at": at, "ticks": ticks, "seconds": 4 * ticks, "recall": recall}
            )
        env.step(Action.PASS)
        env.step(Action.PASS)
    person = {"label": label, "tick": 4, "looks": looks}
    return GameRecord(**dict(env.record()) | {"people": [person, None]})


def coverage(title: str, studies: Iterable[tuple[Sequence[float], list[GameRecord]]]) -> None:
    covered, widths = [], []
    for truth, games in studies:
        low, high = np.transpose(list(fit_memory(games).ci95.values()))
        covered.append((low <= truth) & (truth <= high))
        widths.append(high - low)
    print(f"{title}, {len(covered)} times:")
    for name, share, width in zip(RATES, np.mean(covered, 0), np.median(widths, 0), strict=True):
        print(f"  {name}: covered {share:.1%} of the time, by intervals {width:.1f} points wide")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=400)
    studies, rng, seeds = parser.parse_args().studies, np.random.default_rng(0), itertools.count()

    def participant(rounds: int) -> tuple[list[int], GameRecord]:
        # From somewhat worse than `hazy` to somewhat better than `sharp`.
        rates = rng.integers((30, 20, 10, 1), (80, 70, 40, 15), endpoint=True).tolist()
        memory, seed = dict(zip(RATES, rates, strict=True)), next(seeds)
        return rates, simulated_game(memory, rounds, seed, label=str(seed))

    alone = (participant(rounds=20) for _ in range(studies))
    coverage("One participant, 20 rounds", ((rates, [game]) for rates, game in alone))
    # What a pooled fit estimates is the fit to everybody.
    everybody = [participant(rounds=5)[1] for _ in range(1000)]
    truth = list(fit_memory(everybody).estimates.values())
    pools = ([everybody[at] for at in rng.choice(1000, 12)] for _ in range(studies))
    coverage("12 unlike participants pooled, 5 rounds each", ((truth, pool) for pool in pools))


if __name__ == "__main__":
    main()
