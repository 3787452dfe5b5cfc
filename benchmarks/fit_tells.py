"""Fits the tells that ship beside `champion-2`, to its games against itself.

    python benchmarks/fit_tells.py

It takes about three minutes on one core, and replaces the file in the package.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np
import torch

from dackel_agents import Turns, load
from dackel_agents._neural.tensors import save_tensors
from dackel_agents._search import tells
from dackel_agents._search.round_moves import round_moves
from dackel_agents._search.tells import FACTORS, MOST_RECALLED, ONE_FACE_DOWN, tell_inputs
from dackel_agents._search.worlds import blind_worlds
from dackel_env import Batch, Options, Phase, view
from dackel_env._shared import games_in, history_of, records_of

# The batches of games take these numbers of seats in turn.
SEATS = (2, 4, 3, 2, 5, 4, 2)
PROFILES = ("perfect", "sharp", "average", "hazy")
# The network learns to tell the true world from this many that `Batch.sample` draws.
RIVALS = 15


def tables(batches, rng):
    """Yield the options of each batch. Half have the default memory, and the rest any profiles."""
    for seats in itertools.islice(itertools.cycle(SEATS), batches):
        mixed = rng.choice(PROFILES, seats).tolist()
        memory = rng.choice(["average", mixed[0], "mixed"], p=[0.5, 0.15, 0.35])
        yield Options(num_players=seats, memory=mixed if memory == "mixed" else str(memory))


def play(batch, agent):
    """Play all games out, and yield the decisions of each step before it is taken."""
    step = batch.current
    while len(rows := np.flatnonzero(step.seat >= 0)):
        seen = step.observation[rows], step.action_mask[rows], step.uniform[rows]
        turns = Turns(*seen, slot=rows, options=batch.options, history=history_of(batch, rows))
        yield turns
        actions = np.zeros(len(batch), int)
        actions[rows] = agent.act(turns)
        step = batch.step(actions)


def layers(*sizes):
    return torch.nn.ModuleList(torch.nn.Linear(*pair) for pair in sizes)


def fit(network, epochs, losses_of, steps, rate):
    """Train the network. Each call of `losses_of` yields the `steps` losses of one epoch."""
    optimizer = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.01)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, epochs * steps, pct_start=0.05)
    for epoch in range(epochs):
        total = 0.0
        for loss in losses_of():
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            total += loss.item()
        print(f"epoch {epoch + 1}: loss {total / steps:.4f}", flush=True)


def minibatches(groups, size, rng):
    """Each group of samples has its own number of seats, so no minibatch mixes them."""
    parts = [
        (group, rows)
        for group in groups
        for rows in torch.randperm(len(group[0])).split(size)
        if len(rows) == size
    ]
    return [parts[place] for place in rng.permutation(len(parts))]


def factor_numbers(games, seats):
    """Return the index of the factor that applies: games × opponents × animals."""
    records, rows = records_of(games), np.arange(len(games))[:, None]
    face_down = np.zeros_like(records["hand"])
    game, place = np.nonzero(records["snake_hidden"])
    owner, animal = (records[name][game, place] - 1 for name in ("snake_seat", "snake_animal"))
    face_down[game, owner, animal] = ONE_FACE_DOWN
    recalled = np.minimum(records["dice_recalled"], MOST_RECALLED)
    return ((records["hand"] + face_down) * FACTORS[1] + recalled)[rows, seats]


def show_dice(views, dice):
    """Given the dice, opponents are independent, so each can be told from its rivals alone."""
    views["memory"][:, 0] = 100, 100, 100, 0
    views["dice_recalled"] = (dice[..., None] == np.arange(9)).sum(1)


def decisions_of(options, games, agent, rng):
    """Yield for some decisions the inputs, and the factors of the true and the rival worlds."""
    batch, others = Batch(games, options, autoreset=False), np.arange(1, options.num_players)
    batch.reset(int(rng.integers(2**63)))
    for turns in play(batch, agent):
        is_kept = (turns.view["phase"] == Phase.LAYING) & (rng.random(len(turns)) < 0.15)
        if is_kept.any():
            kept = turns.take(is_kept)
            seats = (batch.current.seat[kept.slot, None] + others) % options.num_players
            true = factor_numbers(games_in(batch)[kept.slot], seats)
            seeds = rng.integers(2**63, size=len(kept))
            seen = kept.observation.copy()
            if len(others) > 1:
                show_dice(view(seen), view(batch.state())["dice"][kept.slot])
            rivals = factor_numbers(blind_worlds(seen, RIVALS, seeds, options), others)
            rivals = rivals.reshape(len(kept), RIVALS, *true.shape[1:])
            numbers = np.concatenate([true[:, None], rivals], 1).transpose(0, 2, 3, 1)
            yield tell_inputs(kept.view, round_moves(kept, options)).astype(np.float16), numbers


def fit_tells(batches, rng):
    """Fit by a contrastive loss, whose optimum is the ratio of the posterior to `Batch.sample`."""
    agent, parts = load("champion-2"), {seats: [] for seats in SEATS}
    for options in tables(batches, rng):
        parts[options.num_players] += decisions_of(options, 512, agent, rng)
    groups = [
        [torch.from_numpy(np.concatenate(column)) for column in zip(*each, strict=True)]
        for each in parts.values()
    ]
    network, size = layers((groups[0][0].shape[3], 48), (48, 48), (48, np.prod(FACTORS))), 96

    def losses():
        for (inputs, numbers), rows in minibatches(groups, size, rng):
            logs = network[2](network[1](network[0](inputs[rows].float()).relu()).relu())
            logs = logs.unflatten(3, (-1, FACTORS[2]))
            chosen = numbers[rows].long()[..., None].expand(-1, -1, -1, -1, FACTORS[2])
            scores = logs.gather(3, chosen).sum(2).logsumexp(3)
            yield -scores.log_softmax(2)[..., 0].mean()

    fit(network, 4, losses, sum(len(group[0]) // size for group in groups), 8e-3)
    return network


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=56, help="how many batches of games to play")
    parser.add_argument("--out", type=Path, default=tells.FILE, help="the file to write")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    network = fit_tells(arguments.batches, np.random.default_rng(0))
    weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    save_tensors(arguments.out, tells.FORMAT, {}, weights)


if __name__ == "__main__":
    main()
