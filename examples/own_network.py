"""A recurrent network of one's own, with its own inputs. own_network.yaml names both.

usage: python examples/own_network.py [--full]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from torch import nn

import dackel_agents
import dackel_env
import dackel_train

ANIMALS, OTHER_ACTIONS = 9, 5


def by_animal(observations, options):
    """For each animal, what the seat sees of it now and a little about the table."""
    view = dackel_env.view(observations)
    laid = view["laid"]
    own = [view["dice_recalled"], view["hand"], laid.sum(1), laid[:, 0], view["owned"][:, 1]]
    table = [view["phase"] == phase for phase in dackel_env.Phase]
    table += [view["dice_ticks"] / 4, laid[:, 0].sum(1) / 4, view["specials"][:, 2] > 0]
    figures = np.broadcast_arrays(*own, *(each[:, None] for each in table))
    return np.stack(figures, axis=-1, dtype=np.float32).reshape(len(observations), -1)


class Tally(nn.Module):
    """One small GRU for all animals, which can learn to add up the glimpses of each."""

    def __init__(self, inputs, hidden):
        super().__init__()
        self.gru = nn.GRUCell(inputs // ANIMALS, hidden)
        self.score = nn.Sequential(nn.Linear(inputs // ANIMALS + hidden, 32), nn.ReLU())
        self.lay_and_hide, self.others = nn.Linear(32, 2), nn.Linear(32, OTHER_ACTIONS)

    def initial_state(self, rows):
        return torch.zeros(rows, ANIMALS, self.gru.hidden_size)

    def forward(self, inputs, state):
        animals = inputs.unflatten(1, (ANIMALS, -1))
        state = self.gru(animals.flatten(0, 1), state.flatten(0, 1)).view_as(state)
        scored = self.score(torch.cat([animals, state], dim=-1))
        context = scored.mean(1)
        cards = self.lay_and_hide(scored).transpose(1, 2).flatten(1)
        return torch.cat([cards, self.others(context)], dim=-1), context, state


if __name__ == "__main__":
    is_full = "--full" in sys.argv
    config, short = Path(__file__).with_suffix(".yaml"), [] if is_full else ["steps=20000"]
    with tempfile.TemporaryDirectory() as folder:
        run = dackel_train.train(config, folder, overrides=short, progress=True)
        # The checkpoint carries this file's code, and runs it only when told to.
        agent, games = {"tally": f"{run},trust=true"}, 4000 if is_full else 100
        for field in ("random", "trusting"):
            result = dackel_agents.tournament(
                agent, field=field, games=games, num_players=2, glimpse=True
            )
            print(f"Against {field} it wins {result.summary['agents'][0]['win_share']:.1%}.")
