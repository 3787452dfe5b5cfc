"""Any function from a prompt to an answer as an agent: a language model, or the script below."""

import re

import dackel_agents
from dackel_env import DackelError, describe, describe_rules, parse_action

NO_MOVE = -1


class TextAgent:
    """Asks `answer` once per decision. The last line of its reply is the move."""

    def __init__(self, answer):
        self.answer = answer

    def act(self, turns):
        rules = describe_rules(turns.options)
        rows = zip(turns.observation, turns.action_mask, strict=True)
        return [self._move(f"{rules}\n\n{describe(*row)}") for row in rows]

    def _move(self, situation):
        reply = self.answer(f"{situation}\n\nEnd your answer with one legal move on its own line.")
        try:
            return parse_action(reply.strip().rpartition("\n")[2])
        except DackelError:
            return NO_MOVE  # It is illegal, so the tournament counts it.


def scripted(prompt):
    """Stands in for a model. It lays what it recalls, and is lost for words when it starts."""
    legal = re.search(r"Your legal moves: (.*)\.", prompt)[1].split(", ")
    recall = re.search(r"The dice that you recall: (.*)", prompt)[1]
    snake = re.search(r"The snake, first card first: (.*)", prompt)[1]
    for count, animal in re.findall(r"(\d+) (\w+)", recall):
        if f"lay {animal}" in legal and int(count) > snake.count(animal):
            return f"A {animal} should be left.\n**Lay {animal}**"
    return "I will pass." if "pass" in legal else "Hmm, that is a hard one."


if __name__ == "__main__":
    agents = {"reader": lambda: TextAgent(scripted), "random": "random"}
    result = dackel_agents.tournament(agents, games=20, num_players=2, on_illegal="random")
    reader = result.summary["agents"][0]
    print(f"It wins {reader['win_share']:.0%}; {reader['illegal_rate']:.0%} of moves were illegal.")
    assert reader["win_share"] > 0.5
    assert 0 < reader["illegal_rate"] < 0.5
