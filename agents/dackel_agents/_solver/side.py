"""One seat's half of a game, in sequence form.

A decision is a public node with a hand, and a move is one of its legal actions. With a recall, a
decision is an information state. A policy is an array of moves × recalls.
"""

import itertools

import numpy as np

from dackel_env import view
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ACTIONS, NOBODY, PASS

from .chance import Private
from .public_tree import Node, snakes_of
from .tree_passes import START, Links, add_rows, realise, respond


class Side:
    """All decisions and moves of one role.

    `first_view` is the engine's observation for that seat, before any card is laid.
    """

    def __init__(
        self, role: int, nodes: list[Node], leaves: int, private: Private, first_view: Array
    ) -> None:
        self.role, self._leaves = role, leaves
        hands, self.recalls, self._likelihood = private
        walk = _Walk(role)
        first_moves = [0]
        for number, hand in enumerate(hands):
            walk.visit(nodes[0], number, list(hand.cards), START)
            first_moves.append(len(walk.actions))
        self._moves_by_hand = list(itertools.starmap(slice, itertools.pairwise(first_moves)))
        node_numbers, hand_numbers, parent, first_move = np.array(walk.decisions).T
        self._ends, self._last_moves = np.array(walk.ends).T.copy()

        self.links = Links(parent.copy(), np.append(first_move, len(walk.actions)))
        self.actions = np.array(walk.actions)
        self.decision_of = np.repeat(np.arange(len(parent)), np.diff(self.links.first_move))
        self.masks = np.zeros((len(parent), ACTIONS), bool)
        self.masks[self.decision_of, self.actions] = True
        # This marks the pairs of a decision and a recall that can occur.
        self.possible: Array = self._likelihood.max(2)[hand_numbers] > 0
        # Each decision has one observation, whose recall `observations` fills in.
        self.views = _public_views(role, nodes, first_view)[node_numbers]
        seen, animals = view(self.views), self.recalls.shape[1]
        cards, noticed = np.array(hands)[hand_numbers].transpose(1, 0, 2)
        seen["hand"][:, :animals] = cards - seen["laid"][:, 0, :animals]
        seen["hand_recalled"][:, :animals] = noticed

    def table(self) -> Array:
        """Return an array of zeros with a row for each move and START, and a column per recall."""
        return np.zeros((len(self.actions) + 1, len(self.recalls)))

    def observations(self, decisions: Array, recalls: Array) -> Array:
        observations = self.views.take(decisions, 0)
        view(observations)["dice_recalled"][:, : self.recalls.shape[1]] = self.recalls[recalls]
        return observations

    def plan(self, policy: Array) -> Array:
        plan = np.empty_like(policy)
        realise(self.links, policy, plan)
        return plan

    def reach(self, plan: Array) -> Array:
        """Return the probability that this seat makes its moves towards a leaf: leaves × rolls.

        Given the roll the seats are independent, so this is all that the other needs to know.
        """
        by_roll = np.empty((len(self.actions), self._likelihood.shape[2]))
        for moves, likelihood in zip(self._moves_by_hand, self._likelihood, strict=True):
            np.matmul(plan[moves], likelihood, out=by_roll[moves])
        reach = np.zeros((self._leaves, by_roll.shape[1]))
        add_rows(by_roll, self._last_moves, reach, self._ends)
        return reach

    def values(self, stakes: Array) -> Array:
        """Return what each move earns at the leaves where it is this seat's last move."""
        by_roll = np.zeros((len(self.actions), stakes.shape[1]))
        add_rows(stakes, self._ends, by_roll, self._last_moves)
        values = self.table()
        for moves, likelihood in zip(self._moves_by_hand, self._likelihood, strict=True):
            np.matmul(by_roll[moves], likelihood.T, out=values[moves])
        return values

    def best_response(self, stakes: Array) -> tuple[float, Array]:
        """Return the value and the policy of a best response to the strategy behind `stakes`."""
        values, policy = self.values(stakes), self.table()
        respond(self.links, values, policy)
        return float(values[START].sum()), policy


class _Walk:
    """Follows one hand at a time through the public tree."""

    def __init__(self, role: int) -> None:
        self._role = role
        self.decisions: list[tuple[int, int, int, int]] = []
        """Each entry holds a node, a hand, the previous own move and the first possible move."""
        self.actions: list[int] = []
        self.ends: list[tuple[int, int]] = []
        """Each entry holds a leaf and the last own move before it."""

    def visit(self, node: Node, hand: int, cards: list[int], last_move: int) -> None:
        if node.turn == NOBODY:
            self.ends.append((node.number, last_move))
        elif node.turn != self._role:
            for child in node.children.values():
                self.visit(child, hand, cards, last_move)
        else:
            first, animals = len(self.actions), [a for a, count in enumerate(cards) if count]
            self.decisions.append((node.number, hand, last_move, first))
            self.actions += [*animals, PASS]
            for move, animal in enumerate(animals, first):
                cards[animal] -= 1
                self.visit(node.children[animal], hand, cards, move)
                cards[animal] += 1
            self.visit(node.children[PASS], hand, cards, first + len(animals))


def _public_views(role: int, nodes: list[Node], first_view: Array) -> Array:
    """Return this role's observation at each node, with its hand and recall left empty."""
    views = np.tile(first_view, (len(nodes), 1))
    seen = view(views)
    seen["my_turn"] = 1
    seen["hand"] = seen["hand_recalled"] = seen["dice_recalled"] = 0
    seen["passed"][:, 1] = [node.passed[1 - role] for node in nodes]
    roles, animals = snakes_of(nodes)
    row, place = np.nonzero(roles != NOBODY)
    seat, animal = (roles[row, place] != role).astype(int), animals[row, place]
    seen["snake_seat"][row, place], seen["snake_animal"][row, place] = seat + 1, animal + 1
    np.add.at(seen["laid"], (row, seat, animal), 1)
    return views
