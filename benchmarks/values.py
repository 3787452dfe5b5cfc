"""Checks `action_values` and `review` in a dozen games, against real games and many more worlds.

    python benchmarks/values.py values    # how far the values are from real games' results
    python benchmarks/values.py reviews   # how much of their cost the listed mistakes keep
    python benchmarks/values.py timing    # only the CPU time of the first and of later reviews

Each starts with an empty cache. `--only` picks settings by their names.
"""

import argparse
import tempfile
import time
import warnings
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import numpy as np

import dackel_env
from dackel_agents import Turns, action_values, choose, load, review
from dackel_agents._core.table import Table, win_shares
from dackel_agents._core.turns import turn_in
from dackel_agents._evaluation.review import mean_costs
from dackel_agents._roster.judging import judge_for
from dackel_env import Batch, Options

UNFOCUSED = {"hand": 50, "focus": 20, "glance": 20, "slip": 5}
SLIPPERY = {"hand": 90, "focus": 80, "glance": 10, "slip": 30}
OWN_GAME = {"num_players": 2, "looks": (3, 2), "goal": 6, "specials": (1, 4, 2)}
# This stands for a network that is trained here, on OWN_GAME.
OWN = "own"
# The judge, which also plays the real games, and the options.
SETTINGS = {
    "printed": ("champion-2", {"num_players": 3}),
    "unfocused": ("champion-2", {"num_players": 2, "memory": [UNFOCUSED, "average"]}),
    "perfect": ("champion-2", {"num_players": 2, "memory": ["perfect", "average"]}),
    "mixed": ("champion-2", {"num_players": 4, "memory": [SLIPPERY, "hazy", "sharp", UNFOCUSED]}),
    "looks": ("champion-2", {"num_players": 2, "looks": (2, 2)}),
    "goal": ("champion-2", {"num_players": 4, "goal": 9}),
    "specials": ("champion-2", {"num_players": 5, "specials": (9, 9, 9)}),
    "plain": ("champion-2", {"num_players": 3, "specials": (0, 0, 0), "goal": 0}),
    "short": ("champion-2", {"num_players": 2, "max_rounds": 4}),
    "material": ("champion-2", {"num_players": 3, "animals": 6, "hand_size": 6, "dice": 9}),
    "scripted": ("bayes", {"num_players": 5}),
    "own": (OWN, OWN_GAME),
}
# Decisions are grouped by their value at these points, and each group is compared with its results.
BINS = (0.2, 0.4, 0.6, 0.8)


def own_network(folder):
    """Train a small network, unless `folder` has it already."""
    if not (folder / "checkpoint.safetensors").exists():
        import dackel_train

        config = {"steps": 1_000_000, "threads": 1, "env": OWN_GAME | {"reward": "shaped"}}
        dackel_train.train(config | {"evaluation": {"games": 400, "times": 2}}, out=folder)
    return str(folder)


def played_out(batch, agent):
    """Return each seat's share of the win in real games from these positions."""
    for _ in Table(batch, [agent] * batch.options.num_players).play_out():
        pass
    return win_shares(batch)


def points(figures):
    """Write the mean of independent figures, with its 95% interval, in points of win share."""
    return f"{100 * figures.mean():+.1f} ± {196 * figures.std() / np.sqrt(len(figures)):.1f}"


def values(judge, options, arguments):
    """Compare the value of one move in each game with that game's result.

    The move is the game's first in one sample, and a later one in the other. Two independent
    estimates are made of each value. One picks the group and the other is compared, since noise
    would otherwise look like overconfidence.
    """
    agent, lines = load(judge), []
    for name, most_moves in (("first", 0), ("later", 25 * options.num_players)):
        batch = Batch(arguments.games or 8000, options, autoreset=False)
        table = Table(batch, [agent] * options.num_players)
        table.reset(arguments.seed + most_moves + 10**6)
        stops = np.random.default_rng(arguments.seed).integers(most_moves + 1, size=len(batch))
        for move in range(most_moves):
            table.step(table.decide(stops > move), where=stops > move)
        batch = batch.take(np.flatnonzero(batch.current.seat >= 0))
        turns, seats, rows = Turns.from_batch(batch), batch.current.seat, np.arange(len(batch))
        actions = agent.act(turns)
        turns.action_mask = actions[:, None] == np.arange(turns.action_mask.shape[1])
        # The game's own random number chose the move, so the worlds get another.
        turns.uniform = np.random.default_rng(arguments.seed).random(len(turns))
        outcomes = judge_for(agent, options).outcomes(turns, turns.action_mask, 8)
        shares = np.concatenate([np.nansum(each.shares, 1) for each in outcomes])
        batch.step(actions)
        real = played_out(batch, agent)[rows, seats]
        if name == "first":
            lines.append(f"first move of seat 0 {points((shares.mean(1) - real)[seats == 0])}")
        else:
            groups, errors = np.digitize(shares[:, :4].mean(1), BINS), shares[:, 4:].mean(1) - real
            low, high = errors[groups < 2], errors[groups >= 2]
            lines.append(f"later moves {points(errors)}")
            lines.append(f"valued under 40% {points(low)}, over {points(high)}")
    return "; ".join(lines)


def records_of(judge, options, arguments):
    """Play games with `racer` in seat 0, and the judge in the others."""
    names, records = ["racer"] + [judge] * (options.num_players - 1), []
    for seed in range(arguments.games or 3):
        env = dackel_env.env(options=options)
        agents = dict(zip(env.possible_agents, map(load, names), strict=True))
        env.reset(seed=arguments.seed + seed)
        for name in env.agent_iter():
            env.step(choose(agents[name], env))
        records.append(env.record(names))
    return records


def measured_again(records, mistakes, judge, worlds):
    """Return what each mistake costs in `worlds` fresh worlds."""
    costs = []
    for move in mistakes:
        turns = turn_in(next(islice(records[move["game"]].replay(), move["move"], None)))
        turns.uniform = np.random.default_rng(len(costs)).random(1)
        turns.action_mask = np.isin(np.arange(23), [move["action"], move["best"]])[None]
        value = action_values(turns, judge, worlds)[0]
        costs.append(value[move["best"]] - value[move["action"]])
    return np.array(costs)


def reviews(judge, options, arguments):
    """Measure again the ten costliest mistakes of `racer`, and those of the judge's own seats."""
    records, lines = records_of(judge, options, arguments), []
    moves = review(records, judge).moves
    for name, theirs in (("racer", moves[moves["seat"] == 0]), ("judge", moves[moves["seat"] > 0])):
        mean, mistakes = mean_costs(theirs)["all"], theirs[theirs["is_mistake"]]
        line = (
            f"{name}: mean {100 * mean.cost:.2f} ± {100 * mean.noise:.2f}, {len(mistakes)} mistakes"
        )
        if len(listed := mistakes[(-mistakes["cost"]).argsort()[:10]]):
            again = measured_again(records, listed, judge, arguments.worlds)
            kept = again.sum() / listed["cost"].sum()
            line += f", the top {len(listed)} cost {100 * listed['cost'].mean():.1f}"
            noise = (
                1.96 * np.sqrt(np.sum((again - kept * listed["cost"]) ** 2)) / listed["cost"].sum()
            )
            line += f" and keep {kept:.0%} ± {noise:.0%}, {np.sum(again <= 0)} of them nothing"
        lines.append(line)
    return "; ".join(lines)


def timing(judge, options, arguments):
    """Time the review of each game. The first includes the fit, and any compiling."""
    seconds = []
    for record in records_of(judge, options, arguments):
        started = time.process_time()
        review(record, judge)
        seconds.append(time.process_time() - started)
    return f"first {seconds[0]:.1f} s, then {', '.join(f'{each:.1f} s' for each in seconds[1:])}"


def main():
    parts = {part.__name__: part for part in (values, reviews, timing)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", choices=parts, nargs="+")
    parser.add_argument("--only", choices=SETTINGS, nargs="+", default=list(SETTINGS))
    parser.add_argument("--games", type=int, help="by default 8,000 for values, and 3 otherwise")
    parser.add_argument("--worlds", type=int, default=4096, help="for measuring a mistake again")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--own", type=Path, help="a folder in which the trained network is kept")
    arguments = parser.parse_args()
    # `champion-2` plays games that it was not trained on here, on purpose.
    warnings.filterwarnings("ignore", ".*was trained with")
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.only:
            judge, options = SETTINGS[name]
            if judge == OWN:
                judge = own_network(arguments.own or Path(folder, OWN))
            with patch("platformdirs.user_cache_dir", return_value=folder):
                for part in arguments.parts:
                    print(
                        f"{name}: {parts[part](judge, Options(**options), arguments)}", flush=True
                    )


if __name__ == "__main__":
    main()
