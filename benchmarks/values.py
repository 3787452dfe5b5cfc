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
# The worlds for each decision of `values`. The mean over many decisions is what counts there.
WORLDS = 6


def own_network(folder):
    """Train a small network, unless `folder` has it already."""
    if not (folder / "checkpoint.safetensors").exists():
        import dackel_train

        config = {"steps": 1_000_000, "threads": 1, "env": OWN_GAME | {"reward": "shaped"}}
        dackel_train.train(config | {"evaluation": {"games": 400, "times": 2}}, out=folder)
    return str(folder)


def points(figures):
    """Write the mean of independent figures, with its 95% interval, in points of win share."""
    return f"{100 * figures.mean():+.1f} ± {196 * figures.std() / np.sqrt(len(figures)):.1f}"


def estimates_and_results(batch, agent, seed):
    """Value the agent's next move in each game, in WORLDS worlds, and then play the game out."""
    turns, seats, rows = Turns.from_batch(batch), batch.current.seat, np.arange(len(batch))
    actions = agent.act(turns)
    # The game's own random number chose the move, so the worlds get another.
    turns.uniform = np.random.default_rng(seed).random(len(turns))
    wanted = actions[:, None] == np.arange(turns.action_mask.shape[1])
    outcomes = judge_for(agent, batch.options).outcomes(turns, wanted, WORLDS)
    estimates = np.concatenate([np.nansum(each.shares, 1) for each in outcomes])
    batch.step(actions)
    for _ in Table(batch, [agent] * batch.options.num_players).play_out():
        pass
    return estimates, win_shares(batch)[rows, seats]


def values(judge, options, arguments):
    """Compare values with real results: seat 0's at the start, and any seat's at a later move."""
    agent, games, seats = load(judge), arguments.games, options.num_players
    batch = Batch(games * seats, options, autoreset=False)
    starts = batch.reset(10**6 + arguments.seed).seat == 0
    estimates, results = estimates_and_results(batch.take(np.flatnonzero(starts)), agent, 0)
    at_start = estimates.mean(1) - results

    table = Table(Batch(games, options, autoreset=False), [agent] * seats)
    table.reset(2 * 10**6 + arguments.seed)
    stops = np.random.default_rng(arguments.seed).integers(25 * seats, size=games)
    for move in range(stops.max()):
        if (table.batch.current.seat >= 0).any():
            table.step(table.decide(stops > move), where=stops > move)
    running = table.batch.take(np.flatnonzero(table.batch.current.seat >= 0))
    estimates, results = estimates_and_results(running, agent, 0)
    # Half of the worlds say who is ahead, and the others are compared with the result. With the
    # same worlds for both, their noise would look like overconfidence.
    is_ahead = estimates[:, : WORLDS // 2].mean(1) > 1 / seats
    later = estimates[:, WORLDS // 2 :].mean(1) - results
    return (
        f"value less result at the start {points(at_start)}, "
        f"later when behind {points(later[~is_ahead])}, and when ahead {points(later[is_ahead])}"
    )


def records_of(judge, options, arguments):
    """Play games with `racer` in seat 0, and the judge in the others."""
    names, records = ["racer"] + [judge] * (options.num_players - 1), []
    for seed in range(arguments.records):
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
    parser.add_argument("--games", type=int, default=8000, help="real games to compare values with")
    parser.add_argument("--records", type=int, default=3, help="games to review")
    parser.add_argument("--worlds", type=int, default=2048, help="for measuring a mistake again")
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
