"""The figures of docs/baselines.md. Every run takes one thread, and is timed in CPU seconds.

usage: python benchmarks/baselines.py FOLDER [PART...]

The parts are targets, openspiel, tuning, small and printed. Without a name, all of them run.
Runs that the folder already holds are kept.
"""

import csv
import itertools
import sys
import time
from pathlib import Path

import numpy as np
import torch
import yaml
from scipy import stats

import dackel_agents
import dackel_train

SWEEP = yaml.safe_load((Path(__file__).parents[1] / "configs" / "baselines.yaml").read_text())
SEEDS = [0, 1, 2]

# Each learner tries these learning rates with each of two values of one more key.
RATES = (4e-3, 12e-3)
SECOND_KEYS = {
    "PPO": ("ppo.entropy", ([0.03, 0.003], [0.1, 0.01])),
    "MMD": ("ppo.magnet.weight", (0.05, 0.2)),
    "NFSP": ("algorithm.options.anticipation", (0.1, 0.3)),
    "PSRO": ("algorithm.options.epochs", (4, 12)),
    "R-NaD": ("algorithm.options.regularisation", (0.02, 0.05)),
}
TUNING_SEED = 100

TINY_DECISIONS = 100_000
# The defaults suit millions of decisions. The others are the best of nine tries on other seeds.
OUR_SETTINGS = {
    "defaults": {},
    "short": {"rollout": 2048, "reuse": 1, "exploration": 0.06, "replay": 20_000},
}
# Of the examples for Kuhn and Leduc poker, and the same with a faster optimiser.
OPENSPIEL_SETTINGS = {
    "as in its examples": {},
    "with Adam": {"optimizer_str": "adam", "rl_learning_rate": 0.003, "sl_learning_rate": 0.003},
}

PRINTED_SECONDS, PRINTED_GAMES = 20, 4000
PILOT_STEPS, MAX_PILOTS = 200_000, 5


def last_row(folder):
    with (folder / "metrics.csv").open() as file:
        return {key: float(x) for key, x in [*csv.DictReader(file)][-1].items() if x}


def trained(config, folder, keys):
    if folder.exists():
        return last_row(dackel_train.resume(folder))
    keys = {"threads": 1, "evaluation.times": 1} | keys
    overrides = [f"{key}={value}" for key, value in keys.items()]
    return last_row(dackel_train.train(config, folder, overrides=overrides))


def show(title, row):
    speed = row["steps"] / row["cpu_seconds"]
    print(
        f"  {title}: exploitability {row['exploitability']:.4f} after {row['steps']:,.0f} "
        f"decisions and {row['cpu_seconds']:.1f} s, {speed:,.0f} a second",
        flush=True,
    )


def targets(folder):
    for name, seed in itertools.product(("small-nfsp", "small-psro", "small-rnad"), SEEDS):
        show(f"{name}, seed {seed}", trained(name, folder / f"{name}-{seed}", {"seed": seed}))


def openspiel(folder):
    for (name, options), seed in itertools.product(OUR_SETTINGS.items(), SEEDS):
        keys = {"seed": seed, "env.preset": "tiny", "steps": TINY_DECISIONS}
        keys |= {f"algorithm.options.{key}": value for key, value in options.items()}
        show(f"ours, {name}, seed {seed}", trained("small-nfsp", folder / f"{name}-{seed}", keys))
    for (title, settings), seed in itertools.product(OPENSPIEL_SETTINGS.items(), SEEDS):
        show(f"OpenSpiel's {title}, seed {seed}", nfsp_of_openspiel(seed, settings))


def nfsp_of_openspiel(seed, settings):
    from open_spiel.python import rl_environment
    from open_spiel.python.pytorch import nfsp

    from dackel_env.openspiel import load_game

    game = load_game(preset="tiny")
    env = rl_environment.Environment(game)
    env.seed(seed)
    sizes = game.information_state_tensor_size(), game.num_distinct_actions()
    settings = settings | {"epsilon_start": 0.06, "epsilon_end": 0.001}
    settings |= {"epsilon_decay_duration": TINY_DECISIONS, "replay_buffer_capacity": 200_000}
    agents = [
        nfsp.NFSP(seat, *sizes, [128], TINY_DECISIONS, 0.1, seed=10 * seed + 3 * seat, **settings)
        for seat in range(2)
    ]
    decisions, started = 0, time.process_time()
    while decisions < TINY_DECISIONS:
        moment = env.reset()
        while not moment.last():
            moment = env.step([agents[moment.current_player()].step(moment).action])
            decisions += 1
        for agent in agents:
            agent.step(moment)
    seconds = time.process_time() - started

    class AveragePolicy:
        def action_probabilities(self, state):
            env.set_state(state)
            agent = agents[state.current_player()]
            with agent.temp_mode_as(nfsp.MODE.AVERAGE_POLICY):
                probs = agent.step(env.get_time_step(), is_evaluation=True).probs
            return {action: float(probs[action]) for action in state.legal_actions()}

    found = dackel_agents.exploitability(AveragePolicy(), preset="tiny")
    return {"steps": decisions, "cpu_seconds": seconds, "exploitability": found.exploitability}


def tuning(folder):
    """The shipped sweep has each learner's best of these."""
    for name, (key, values) in reversed(SECOND_KEYS.items()):
        for (number, value), rate in itertools.product(enumerate(values), RATES):
            keys = SWEEP["variants"][name] | {"seed": TUNING_SEED, key: value}
            if "algorithm" in keys:
                keys["algorithm.options.learning_rate"] = rate
            else:
                keys["ppo.learning_rate"] = [rate, 1e-4]
            row = trained(SWEEP["base"], folder / f"{name}-{number}-{rate}", keys)
            show(f"{name}, learning rate {rate}, {key} {value}", row)


def small(folder):
    result = dackel_train.sweep("baselines", folder)
    for setting in result["settings"]:
        print(f"  {setting['setting']}: {setting['measures']}")


def printed(folder):
    """Pilot runs tell how many decisions fit into the time. A short one is mostly overhead."""
    base, runs = SWEEP["base"] | {"env": {"num_players": 2, "reward": "shaped"}}, {}
    for name, variant in SWEEP["variants"].items():
        keys = variant | {"evaluation.exact": False, "evaluation.games": 2}
        steps = PILOT_STEPS
        for number in range(MAX_PILOTS):
            pilot = trained(base, folder / f"{name}-pilot-{number}", keys | {"steps": steps})
            steps = int(PRINTED_SECONDS * pilot["steps"] / pilot["cpu_seconds"])
            if abs(steps / pilot["steps"] - 1) < 0.15:
                break
        runs[name] = [folder / f"{name}-{seed}" for seed in SEEDS]
        for seed, run in zip(SEEDS, runs[name], strict=True):
            row = trained(base, run, keys | {"steps": steps, "seed": seed})
            print(f"  {run.name}: {row['steps']:,.0f} decisions in {row['cpu_seconds']:.1f} s")
    runs["racer"] = ["racer"] * len(SEEDS)
    for one, other in itertools.combinations(runs, 2):
        shares = [share_of(*pair) for pair in zip(runs[one], runs[other], SEEDS, strict=True)]
        margin = stats.sem(shares) * stats.t.ppf(0.975, len(shares) - 1)
        print(f"  {one} against {other}: {np.mean(shares):.1%} ± {margin:.1%}", flush=True)


def share_of(agent, opponent, seed):
    games = {"games": PRINTED_GAMES, "seed": seed, "num_players": 2}
    result = dackel_agents.tournament([agent], field=opponent, **games)
    return result.summary["agents"][0]["win_share"]


PARTS = {part.__name__: part for part in (targets, openspiel, tuning, small, printed)}

if __name__ == "__main__":
    if not sys.argv[1:] or not PARTS.keys() >= {*sys.argv[2:]}:
        sys.exit(__doc__)
    torch.set_num_threads(1)
    for name in sys.argv[2:] or PARTS:
        print(name, flush=True)
        PARTS[name](Path(sys.argv[1], name))
