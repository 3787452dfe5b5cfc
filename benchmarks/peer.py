"""Times our trainer beside the PPO of `examples/jax_ppo.py`, on the same game and network.

Each run keeps its network after every tenth of its decisions, and these play `racer` afterwards.
A run's time to the target is the training time up to the first of them that reaches it. Imports,
compiling and our trainer's rehearsal are not counted in it, and are shown apart.

usage: python benchmarks/peer.py [SEED...]
"""

import csv
import runpy
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from commands import DACKEL, timed

HERE = Path(__file__).resolve().parent
EXAMPLE = HERE.parent / "examples" / "jax_ppo.py"
SEEDS = (0, 1, 2)
TARGET, GAMES, TENTHS = 0.52, 4000, 10


class Run(NamedTuple):
    decisions: int
    training: float
    """The seconds spent on playing and learning."""
    starting: float
    """All other seconds, which do not grow with the run."""
    agents: list[Any]
    """The network after each tenth of the run, in a form that a tournament takes."""


def in_jax(example: dict[str, Any], seed: int) -> Run:
    import jax

    updates, agents, times = example["UPDATES"], [], [time.perf_counter()]
    for number, weights in enumerate(example["train"]([seed], updates), 1):
        jax.block_until_ready(weights)
        times.append(time.perf_counter())
        if number % (updates // TENTHS) == 0:
            agents.append(example["agent_of"](weights, 0))
    # The first update compiles, so it is taken to last as long as the others do on average.
    training = (times[-1] - times[1]) * updates / (updates - 1)
    decisions = updates * example["GAMES"] * example["MOVES"]
    return Run(decisions, training, times[-1] - times[0] - training, agents)


def config_like(example: dict[str, Any]) -> dict[str, Any]:
    """Return our trainer's config with the example's game, network, sizes and schedules."""
    per_update, network = example["GAMES"] * example["MOVES"], HERE / "peer_network.py"
    return {
        "steps": example["UPDATES"] * per_update,
        "env": {"num_players": example["SEATS"], "reward": "shaped"},
        "network": {"kind": f"{network}:Network", "inputs": f"{network}:inputs"},
        "ppo": {
            "games": example["GAMES"],
            "rollout": example["MOVES"],
            "minibatch": per_update // example["MINIBATCHES"],
            "learning_rate": list(example["LEARNING_RATE"]),
            "entropy": list(example["ENTROPY"]),
            "gae_lambda": example["GAE_LAMBDA"],
        },
    }


def in_our_trainer(config: dict[str, Any], seed: int, folder: Path) -> Run:
    path = folder.with_suffix(".yaml")
    changes = {"seed": seed, "evaluation": {"times": 1, "games": 2}}
    changes["checkpoints"] = {"every": config["steps"] // TENTHS}
    path.write_text(yaml.safe_dump(config | changes))
    seconds = timed(*DACKEL, "train", path, "--out", folder)[0]
    *_, last = csv.DictReader((folder / "metrics.csv").read_text().splitlines())
    kept = sorted(folder.glob("checkpoints/*.safetensors"))[: TENTHS - 1]
    agents = [f"{each},trust=true" for each in (*kept, folder)]
    return Run(int(last["steps"]), float(last["seconds"]), seconds - float(last["seconds"]), agents)


def report(title: str, run: Run) -> None:
    from dackel_agents import tournament

    def share(agent: Any) -> float:
        result = tournament({"it": agent}, field="racer", games=GAMES, num_players=2)
        return result.summary["agents"][0]["win_share"]

    assert len(run.agents) == TENTHS
    tenth = next((n for n, agent in enumerate(run.agents, 1) if share(agent) >= TARGET), None)
    reached = "never" if tenth is None else f"after {run.training * tenth / TENTHS:.1f} s"
    print(
        f"{title}: {run.decisions / run.training:,.0f} decisions/s for {run.training:.1f} s, and "
        f"{run.starting:.1f} s to start. It reaches {TARGET:.0%} against racer {reached}, "
        f"and ends at {share(run.agents[-1]):.1%}."
    )


def peer(seeds: tuple[int, ...] = SEEDS) -> None:
    """Run and report each contender. They take turns, since a shared machine's speed drifts."""
    example = runpy.run_path(str(EXAMPLE))
    quick = yaml.safe_load((HERE.parent / "configs" / "quick.yaml").read_text())
    configs = {"The same in our trainer": config_like(example), "quick": quick}
    for config in configs.values():  # These short runs only fill the cache of compiled code.
        with tempfile.TemporaryDirectory() as folder:
            in_our_trainer(config | {"steps": TENTHS}, 0, Path(folder, "run"))
    for seed in seeds:
        report(f"JAX, seed {seed}", in_jax(example, seed))
        for title, config in configs.items():
            with tempfile.TemporaryDirectory() as folder:
                report(f"{title}, seed {seed}", in_our_trainer(config, seed, Path(folder, "run")))


if __name__ == "__main__":
    peer(tuple(map(int, sys.argv[1:])) or SEEDS)
