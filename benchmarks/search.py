"""Measures the figures of docs/search.md.

python benchmarks/search.py worlds      # the Brier scores of the worlds
python benchmarks/search.py strength    # search among its base
python benchmarks/search.py saved       # the games that the adjusted win share saves
python benchmarks/search.py coverage    # how often its interval holds the truth
"""

import argparse
import time

import numpy as np

from dackel_agents import Turns, action_values, load
from dackel_agents._core.table import Table, win_shares
from dackel_agents._evaluation.adjusted import adjusted_shares
from dackel_agents._evaluation.tournament.statistics.intervals import (
    adjusted_with_interval,
    critical_value,
)
from dackel_agents._neural.policy import sample
from dackel_agents._roster.judging import sample_worlds
from dackel_agents._search.player import Player
from dackel_agents._search.rollouts import draw_futures, roll_out
from dackel_agents._search.worlds import finds_a_die
from dackel_env import Batch, Options, Phase, view
from dackel_env._shared import games_in

# The rollouts from the true table, for a decision whose policy search changes altogether.
ROLLOUTS = 128


def interval(figures):
    """Return the mean, and the half width of its 95% interval."""
    return np.mean(figures), 1.96 * np.std(figures, ddof=1) / np.sqrt(len(figures))


def worlds(arguments):
    """Score the worlds' forecast that one more card finds a die, for `champion-2` in seat 0."""
    rng = np.random.default_rng(arguments.seed)
    for seats in arguments.seats:
        batch = Batch(arguments.games, num_players=seats, autoreset=False)
        table = Table(batch, [load("champion-2"), *[load(arguments.field)] * (seats - 1)])
        step, errors = table.reset(arguments.seed), np.zeros((3, len(batch)))
        while (step.seat >= 0).any():
            is_due = (step.seat == 0) & (view(step.observation)["phase"] == Phase.LAYING)
            if len(rows := np.flatnonzero(is_due & (rng.random(len(batch)) < 0.2))):
                turns, truth = (
                    Turns.from_batch(batch, rows),
                    finds_a_die(games_in(batch)[rows], batch.options),
                )
                blind = Batch.sample(turns.observation, 256, int(rng.integers(2**63)))
                in_hand = turns.view["hand"] > 0
                for line, drawn in enumerate((blind, sample_worlds(turns, 256, arguments.judge))):
                    finds = finds_a_die(games_in(drawn), batch.options)
                    chances = finds.reshape(len(rows), 256, -1).mean(1)
                    errors[line, rows] += ((chances - truth) ** 2 * in_hand).sum(1)
                errors[2, rows] += in_hand.sum(1)
            step = table.step(table.decide())
        blind, told = errors[:2].sum(1) / errors[2].sum()
        _, doubt = interval((errors[1] - told / blind * errors[0]) / errors[0].mean())
        print(f"{seats} seats: {told:.4f} against {blind:.4f}, {told / blind:.3f}× ± {doubt:.3f}")


def strength(arguments):
    """Search has seat 0 among its base, and its share is an even one plus its advantages.

    These are measured at the true table, and so owe nothing to search's worlds or value. Each
    decision counts with search's whole policy, and not only with the move that it drew.
    """
    for seats in arguments.seats:
        batch = Batch(arguments.games, num_players=seats, autoreset=False)
        search = load(f"search,base={arguments.judge}", **arguments.budget)
        judge, rng = Player(load(arguments.judge), "the base"), np.random.default_rng(0)
        table = Table(batch, [None, *[load(arguments.judge)] * (seats - 1)])
        step, gains, seconds = table.reset(arguments.seed), np.zeros(len(batch)), 0.0
        # The first call compiles, and fits the value, which is no part of the time per game.
        action_values(Turns.from_batch(batch, np.arange(1)), arguments.judge, 1)
        while (step.seat >= 0).any():
            actions = table.decide()
            if len(rows := np.flatnonzero(step.seat == 0)):
                seconds -= time.process_time()
                base, improved = search.policies(Turns.from_batch(batch, rows))
                seconds += time.process_time()
                actions[rows] = sample(improved, step.uniform[rows])
                gains[rows] += true_gains(batch, rows, improved - base, judge, rng)
            step = table.step(actions)
        plain, adjusted = interval(win_shares(batch)[:, 0]), interval(1 / seats + gains)
        print(
            f"{seats} seats: {adjusted[0]:.2%} ± {adjusted[1]:.2%} by its advantages, "
            f"{plain[0]:.1%} ± {plain[1]:.1%} won, {1000 * seconds / len(batch):.0f} ms a game"
        )


def true_gains(batch, rows, changes, base, rng):
    """Measure what a change of policy gains at these true tables, in games played to the end."""
    counts = rng.binomial(ROLLOUTS, np.abs(changes).sum(1).clip(max=2) / 2)
    if not len(places := np.arange(len(rows)).repeat(counts)):
        return 0
    games, gains = games_in(batch)[rows[places]], np.zeros(len(places))
    draw_futures(games, rng.integers(2**63, size=len(games), dtype=np.uint64))
    for sign in (1, -1):  # A move that has become likelier, against one that has given way.
        actions = sample((sign * changes[places]).clip(0), rng.random(len(places)))
        gains += sign * roll_out(games.copy(), actions, batch.options, base)[:, 0]
    return np.bincount(places, gains, len(rows)) / ROLLOUTS


def played(agent, field, options, seeds, seat):
    """Play the games, and return the seat's win shares and all actions."""
    batch, seats = Batch(len(seeds), options, autoreset=False), options.num_players
    table = Table(batch, [agent if place == seat else field for place in range(seats)])
    table.reset(seeds=seeds)
    actions = [np.where(movers < 0, -1, actions) for movers, actions, _ in table.play_out()]
    return win_shares(batch)[:, seat], np.array(actions).T


def by_deal(agent, field, options, seeds, adjust):
    """The agent plays each deal once in every seat, as in a tournament."""
    shares = []
    for seat in range(options.num_players):
        plain, actions = played(agent, field, options, seeds, seat)
        seats = np.full(len(seeds), seat)
        shares.append(adjusted_shares(options, seeds, actions, seats, field) if adjust else plain)
    return np.mean(shares, 0)


def saved(arguments):
    field = load(arguments.field)
    for seats in arguments.seats:
        options, seeds = Options(num_players=seats), np.arange(20_000) + 10**6 * arguments.seed
        for name in arguments.agents:
            truth = by_deal(load(name), field, options, seeds, adjust=False)
            seconds = time.process_time()
            few = by_deal(load(name), field, options, seeds[: arguments.games // seats], True)
            seconds = (time.process_time() - seconds) / arguments.games
            resamples = np.random.default_rng(0).choice(few, (2000, len(few))).var(1, ddof=1)
            high, low = truth.var() / np.quantile(resamples, [0.025, 0.975])
            print(
                f"{name}, {seats} seats: saves {truth.var() / few.var(ddof=1):.1f}× ({low:.1f} to "
                f"{high:.1f}) at {seconds:.2f} s a game. "
                "Adjusted {:.1%} ± {:.1%}, plain {:.1%} ± {:.1%}".format(
                    *interval(few), *interval(truth)
                ),
                flush=True,
            )


def coverage(arguments):
    """Compare the intervals of 200 tournaments on `small` with the share in a million deals."""
    options, deals = Options(preset="small"), arguments.games // 2
    for names in (("trusting", "racer"), ("racer", "trusting"), ("bayes", "racer")):
        agents, parts = [*map(load, names)], np.arange(10**6).reshape(50, -1) + 10**9
        truth = np.mean([by_deal(*agents, options, seeds, adjust=False) for seeds in parts])
        seeds = np.arange(200 * deals) + 10**6 * arguments.seed
        lows, highs = np.transpose(
            [
                adjusted_with_interval(shares, np.ones(deals), critical_value(deals))[1]
                for shares in by_deal(*agents, options, seeds, adjust=True).reshape(200, -1)
            ]
        )
        covered = np.mean((lows <= truth) & (truth <= highs))
        print(f"{' among '.join(names)}: {covered:.1%} of the intervals hold {truth:.2%}")


def main():
    parts = {part.__name__: part for part in (worlds, strength, saved, coverage)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--games", type=int, default=200)
    parser.add_argument("--seats", type=int, nargs="+", default=[2])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--judge", default="champion-2", help="search's base, or whom worlds assume"
    )
    parser.add_argument("--field", default="champion-2", help="who really plays the other seats")
    parser.add_argument("--agents", nargs="+", default=["champion", "racer", "trusting"])
    parser.add_argument("--budget", type=lambda text: {"budget": text}, default={})
    arguments = parser.parse_args()
    parts[arguments.part](arguments)


if __name__ == "__main__":
    main()
