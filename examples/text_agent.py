"""Any function from a prompt to a reply as an agent: a language model, or the script below."""

import re
import tempfile

from dackel_agents import TextAgent, tournament


def scripted(prompt):
    """Stands in for a model. It lays what it recalls, and is lost for words during the looks."""
    legal = re.search(r"Your legal moves: (.*)\.", prompt)[1].split(", ")
    recall = re.search(r"The dice that you recall: (.*)", prompt)[1]
    snake = re.search(r"The snake, first card first: (.*)", prompt)[1]
    for count, animal in re.findall(r"(\d+) (\w+)", recall):
        if f"lay {animal}" in legal and int(count) > snake.count(animal):
            return f"<think>A {animal} should be left.</think>\nFinal answer: **lay {animal}**"
    return "I choose to pass." if "pass" in legal else "Hmm, that is a hard one."


if __name__ == "__main__":
    agents = {"reader": lambda: TextAgent(scripted), "random": "random"}
    with tempfile.TemporaryDirectory() as out:  # Keep the folder of a model that costs money.
        result = tournament(agents, games=20, num_players=2, on_illegal="random", out=out)
    reader = result.summary["agents"][0]
    print(f"It wins {reader['win_share']:.0%}; {reader['illegal_rate']:.0%} of moves were illegal.")
    assert reader["win_share"] > 0.5
    assert 0 < reader["illegal_rate"] < 0.5
