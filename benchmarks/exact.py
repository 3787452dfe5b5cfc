"""The figures of docs/exact.md. Each part runs in a fresh process, with an empty cache.

usage: python benchmarks/exact.py [PART...]

The parts are small, network, large, openspiel, policies and habits. Without a name, all run.
To describe habits, large and habits play a million games at once, which takes about 5 GB.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import contextmanager

import numpy as np

from dackel_agents import Turns, exploitability, load
from dackel_env import Action, Batch, beliefs, view

GAMES = 1_000_000


@contextmanager
def timed(title):
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"  {title}: {wall:.3f} s, {cpu:.3f} s of CPU, {peak:.2f} GB at the peak so far")


def evaluate(agent, preset, title=None):
    with timed(title or f"{agent} on {preset}"):
        found = exploitability(agent, preset=preset)
        print(
            f"exploitability {found.exploitability:.6f} ± {found.error:.6f}, value "
            f"{found.value:.5f}, {found.information_states:,} information states"
        )


def warm_up(*agents):
    """Loads the compiled code on a game that is not measured."""
    for agent in agents:
        exploitability(agent, preset="tiny", dice=1)


def small():
    agents = "nash", "random", "trusting", "racer", "champion", "bayes"
    warm_up(*agents)
    for preset in ("tiny", "small"):
        for agent in agents:  # The first also lays the game out.
            evaluate(agent, preset)


def network():
    warm_up("champion")
    evaluate("champion", "large", "laying out large, and evaluating champion")


def large():
    warm_up("nash")
    step = (batch := Batch(1, preset="large")).reset(0)
    with timed("laying out and solving large"):
        agent = load("nash")
        agent.act(Turns(step.observation, step.action_mask, step.uniform, options=batch.options))
    evaluate(agent, "large", "evaluating the solution")
    for yardstick in ("random", "trusting", "racer"):
        evaluate(yardstick, "large")
    describe_habits(agent, "large")


def openspiel():
    import pyspiel
    from open_spiel.python import policy
    from open_spiel.python.algorithms import exploitability as theirs

    from dackel_env.openspiel import load_game

    game = load_game(preset="tiny")
    with timed("OpenSpiel's exploitability of the uniform policy, in Python"):
        print(theirs.exploitability(game, policy.UniformRandomPolicy(game)))
    # This keeps each state once it is built, so that C++ walks the tree without calling Python.
    cached = pyspiel.load_game(f"cached_tree(game={game})")
    with timed("OpenSpiel's CFR+ to 1e-4, in C++ on a cached tree"):
        solver, iterations, found = pyspiel.CFRPlusSolver(cached), 0, 1.0
        while found > 1e-4:
            for _ in range(10):
                solver.evaluate_and_update_policy()
            iterations, found = (
                iterations + 10,
                pyspiel.exploitability(cached, solver.average_policy()),
            )
            print(f"exploitability {found:.8f} after {iterations} iterations", flush=True)
    with timed("OpenSpiel's exploitability of that solution, in C++ on the cached tree"):
        pyspiel.exploitability(cached, solver.average_policy())
    ours = exploitability(solver.average_policy(), preset="tiny")
    print(
        f"ours for that solution: exploitability {ours.exploitability:.8f}, value {ours.value:.6f}"
    )
    print(f"the value of nash: {exploitability('nash', preset='tiny').value:.6f}")


def policies():
    """A uniform policy from OpenSpiel, and the same if it first asks its state something."""
    from open_spiel.python.policy import UniformRandomPolicy

    from dackel_env.openspiel import load_game

    class Asking(UniformRandomPolicy):
        def action_probabilities(self, state, player_id=None):
            getattr(state, question)()
            return super().action_probabilities(state, player_id)

    warm_up("random")
    game = load_game(preset="small")
    evaluate(UniformRandomPolicy(game), "small", "a uniform policy")
    for question in ("information_state_string", "information_state_tensor", "history"):
        evaluate(Asking(game), "small", f"one that asks for the {question}")


def habits():
    for preset in ("tiny", "small"):
        describe_habits(load("nash"), preset)


def recalled_cards(seen, mask):
    """The animals that the seat holds, and for which it recalls a die that no card has taken."""
    return mask[:, :9] & (seen["dice_recalled"] > seen["laid"].sum(1))


def self_play(agent, preset):
    """The start player's rewards, and a record of every decision."""
    batch = Batch(GAMES, autoreset=False, preset=preset)
    step, rewards, records = batch.reset(0), 0, []
    start, dice = step.seat, view(batch.state())["dice"][:, : batch.options.dice]
    while len(rows := np.flatnonzero(step.seat >= 0)):
        mask, actions = step.action_mask[rows], np.zeros(GAMES, int)
        turns = Turns(step.observation[rows], mask, step.uniform[rows], options=batch.options)
        actions[rows] = chosen = agent.act(turns)
        seen, each, animal = turns.view, np.arange(len(rows)), chosen % 9
        recalled, lays = recalled_cards(seen, mask), chosen != Action.PASS
        record = {
            "mixed": agent.probabilities(turns).max(1) < 0.95,
            "has_recalled": recalled.any(1),
            "passes": ~lays,
            "gambles": lays & ~recalled[each, animal],
            "finds_die": (dice[rows] == animal[:, None]).sum(1) > seen["laid"].sum(1)[each, animal],
            "is_long_shot": lays & (beliefs(turns.observation, batch.options)[each, animal] < 0.25),
            "other_is_out": seen["passed"][:, 1] == 1,
            "lead": np.sign(seen["laid"][:, 0].sum(1) - seen["laid"][:, 1].sum(1)),
        }
        records.append(np.rec.fromarrays(record.values(), names=list(record)))
        step = batch.step(actions)
        rewards += step.rewards[np.arange(GAMES), start]
    return rewards, np.concatenate(records).view(np.recarray)


class Restricted:
    """An agent without mixing, or without gambles while it holds a card with a recalled die."""

    has_memory = False

    def __init__(self, agent, greedy=False, honest=False):
        self._agent, self.greedy, self._honest = agent, greedy, honest

    def probabilities(self, turns):
        chances = self._agent.probabilities(turns)
        if self._honest:
            recalled = recalled_cards(turns.view, turns.action_mask)
            rows = recalled.any(1)
            lays = (chances[rows, :9] + 1e-9) * recalled[rows]
            chances[rows, :9] = lays / lays.sum(1)[:, None] * chances[rows, :9].sum(1)[:, None]
        return chances


def describe_habits(agent, preset):
    rewards, moves = self_play(agent, preset)
    interval = 1.96 * rewards.std() / np.sqrt(GAMES)
    print(f"\n{preset}: the start player earns {rewards.mean():.4f} ± {interval:.4f} in the engine")
    print(f"mixed decisions: {moves.mixed.mean():.1%}")
    long_shots = moves.is_long_shot[~moves.passes].mean()
    print(f"cards laid with a believed chance of under 25% to find a die: {long_shots:.2%}")
    for has_recalled in (False, True):
        print(f"with{'' if has_recalled else 'out'} a card for a recalled die:")
        for is_out in (False, True):
            for lead, standing in ((-1, "behind"), (0, "level"), (1, "ahead")):
                here = (moves.has_recalled == has_recalled) & (moves.other_is_out == is_out)
                if len(some := moves[here & (moves.lead == lead)]) >= 1000:
                    found = some.finds_die[some.gambles]
                    print(
                        f"  other {'out' if is_out else 'in'}, {standing}: "
                        f"{len(some) / len(moves):.1%} of decisions, passes "
                        f"{some.passes.mean():.1%}, gambles {some.gambles.mean():.1%}"
                        + (f", of which {found.mean():.1%} find a die" if len(found) > 300 else "")
                    )
    for restriction in ("greedy", "honest"):
        found = exploitability(Restricted(agent, **{restriction: True}), preset=preset)
        print(f"if {restriction}: exploitability {found.exploitability:.5f}")


PARTS = {part.__name__: part for part in (small, network, large, openspiel, policies, habits)}

if __name__ == "__main__":
    if sys.argv[1:2] == ["--here"]:
        warnings.filterwarnings("ignore", ".*was trained with")  # Only its speed matters here.
        PARTS[sys.argv[2]]()
    elif set(sys.argv[1:]) - set(PARTS):
        sys.exit(__doc__)
    else:
        for name in sys.argv[1:] or PARTS:
            print(f"== {name}", flush=True)
            with tempfile.TemporaryDirectory() as cache:
                command = [sys.executable, "-u", __file__, "--here", name]
                subprocess.run(command, env=os.environ | {"XDG_CACHE_HOME": cache}, check=True)
