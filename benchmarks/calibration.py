"""Measures how often the intervals of `fit_memory` cover the rates of simulated participants."""

import argparse
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import dackel_env
from dackel_agents import fit_memory
from dackel_env import Action, GameRecord, Phase, view

RATES = ("hand", "focus", "glance", "slip")
TICK = 4
Counts = Any  # An array with a count for each animal.


class Habits(NamedTuple):
    """What a simulated participant does besides following the memory model."""

    guess: float = 0
    """The probability of guessing each card or die that is missing from a full answer."""
    hide_tab: float = 0
    """The probability that the page reports a look as interrupted."""
    look_away: float = 0
    """The probability of missing a look that the page shows, which no record can tell."""


CAREFUL = Habits()


def simulated_game(
    memory: object, rounds: int, seed: int, habits: Habits = CAREFUL, **person: object
) -> GameRecord:
    """Seat 0 answers each probe from the engine's own recall. Calls are random, and all pass."""
    rng = np.random.default_rng(seed)
    env = dackel_env.env(num_players=2, memory=memory, max_rounds=rounds)
    env.reset(seed)
    rates, looks = env.options.memory, []
    for number in range(1, rounds + 1):
        while (table := view(env.state()))["phase"] < Phase.LAYING:
            env.step(Action.STOP if rng.random() < 0.4 else Action.LOOK)
        hidden = rng.random(2) < habits.hide_tab
        missed = hidden | (rng.random(2) < habits.look_away)
        hand, dice = table["hand_recalled"][0].copy(), table["dice_recalled"][0].copy()
        if missed[0]:
            hand[:] = 0
            dice = recall_by_glances(table["dice"], table["dice_ticks"], rates, rng)
        if missed[1]:
            dice[:] = 0
        # A guessed card is one of those that the person has not named yet.
        cards = rng.binomial(table["hand"][0].sum() - hand.sum(), habits.guess)
        hand += rng.multivariate_hypergeometric(2 - hand, cards)
        guessed_dice = rng.binomial(len(table["dice"]) - dice.sum(), habits.guess)
        dice += rng.multinomial(guessed_dice, np.full(len(dice), 1 / len(dice)))
        for at, recall, is_hidden in zip(("hand", "dice"), (hand, dice), hidden, strict=True):
            ticks = int(table[f"{at}_ticks"])
            look = {"round": number, "at": at, "ticks": ticks, "seconds": TICK * ticks}
            shown = 0 if is_hidden else look["seconds"]
            looks.append(look | {"shown": shown, "interrupted": bool(is_hidden), "recall": recall})
        env.step(Action.PASS)
        env.step(Action.PASS)
    people = [{"tick": TICK, "looks": looks} | person, None]
    return GameRecord(**dict(env.record()) | {"people": people})


def recall_by_glances(dice: Counts, ticks: int, rates: Any, rng: np.random.Generator) -> Counts:
    """Return the recall of a participant who missed their hand, and so has no animal in mind."""
    noticed = dice[rng.random(len(dice)) > (1 - rates.glance / 100) ** ticks]
    slipped = rng.random(len(noticed)) < rates.slip / 100
    return np.bincount(np.where(slipped, rng.integers(9, size=len(noticed)), noticed), minlength=9)


def report(title: str, studies: int, study: Callable[[], tuple[Any, list[GameRecord]]]) -> None:
    covered, widths, errors = [], [], []
    for _ in range(studies):
        truth, games = study()
        fit = fit_memory(games)
        low, high = np.transpose(list(fit.ci95.values()))
        covered.append((low <= truth) & (truth <= high))
        widths.append(high - low)
        errors.append(np.subtract(list(fit.estimates.values()), truth))
    print(f"{title}, {studies} times:")
    figures = np.mean(covered, 0), np.median(widths, 0), np.median(errors, 0)
    for name, share, width, error in zip(RATES, *figures, strict=True):
        print(f"  {name}: covered {share:.1%}, median width {width:.1f}, median error {error:+.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=250)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--kinds", nargs="+", default=["one", "alike", "unlike"])
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)

    def random_rates() -> list[int]:
        """Draw rates from somewhat worse than `hazy` to somewhat better than `sharp`."""
        return rng.integers((30, 20, 10, 1), (80, 70, 40, 15), endpoint=True).tolist()

    def participant(rates: Sequence[int], rounds: int, has_habits: bool = True) -> GameRecord:
        """Half of them guess. All miss some looks, and a quarter drop out early."""
        habits = Habits(rng.choice([0, rng.random()]), rng.uniform(0, 0.2), rng.uniform(0, 0.1))
        if rng.random() < 0.25:
            rounds = int(rng.integers(rounds // 4 + 1, rounds))
        memory, seed = dict(zip(RATES, rates, strict=True)), int(rng.integers(2**62))
        habits = habits if has_habits else CAREFUL
        return simulated_game(memory, rounds, seed, habits, visitor=str(seed))

    def one() -> tuple[list[int], list[GameRecord]]:
        return (rates := random_rates()), [participant(rates, 20)]

    def alike() -> tuple[list[int], list[GameRecord]]:
        return (rates := random_rates()), [participant(rates, 5) for _ in range(12)]

    if "one" in arguments.kinds:
        report("One participant, 20 rounds", arguments.studies, one)
    if "alike" in arguments.kinds:
        report("12 participants with the same rates, 5 rounds each", arguments.studies, alike)
    if "unlike" in arguments.kinds:
        # A pooled fit should find the rates of the whole population, had nobody guessed or strayed.
        everybody = [participant(random_rates(), 5, has_habits=False) for _ in range(1000)]
        truth = list(fit_memory(everybody).estimates.values())
        report(
            "12 participants with different rates, 5 rounds each",
            arguments.studies,
            lambda: (truth, [participant(random_rates(), 5) for _ in range(12)]),
        )


if __name__ == "__main__":
    main()
