"""Whether the shipped agents keep their order under other goals, special cards and dice.

usage: python benchmarks/assumptions.py [FOLDER]

It prints the table of docs/agents.md, and what each grid says about the order.
"""

import json
import subprocess
import sys
from pathlib import Path

from commands import DACKEL
from dackel_train._experiments.grid_order import describe_order

AGENTS = "champion-2", "champion", "bayes", "racer", "trusting"
# The first three animals are on all 15 dice, and the other six on 7 or 8 each.
UNEVEN_FACES = [[0, 1, 2, *(3 + (die + face) % 6 for face in range(3))] for die in range(15)]
GRIDS = {
    "goal": ("env.goal=2,3,4,8", "env.num_players=2,4"),
    "one-goal": ("env.goal=3", "env.num_players=3,5"),
    "specials": ("env.specials=[0,0,0],[1,1,1],[6,6,6]", "env.num_players=2,4"),
    "dice": (f"env.dice_faces={json.dumps(UNEVEN_FACES)}", "env.num_players=2,4"),
}


def play(folder, axes):
    command = [*DACKEL, "grid", *AGENTS, "--field", "champion", "--games", "10000"]
    for axis in axes:
        command += ["--vary", axis]
    command += ["--out", str(folder), "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


if __name__ == "__main__":
    root = Path(sys.argv[1] if sys.argv[1:] else "runs/assumptions")
    print(f"| Game | Seats | {' | '.join(AGENTS)} |")
    for name, axes in GRIDS.items():
        grid = play(root / name, axes)
        for start in range(0, len(grid["points"]), len(AGENTS)):
            rows = grid["points"][start : start + len(AGENTS)]
            value, seats = rows[0]["values"].values()
            shares = " | ".join(f"{row['win_share']:.1%}" for row in rows)
            print(f"| {name} {value[:12]} | {seats} | {shares} |")
        print(*describe_order(grid["order"]), sep="\n")
