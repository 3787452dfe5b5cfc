"""OpenSpiel's information-set MCTS plays the game against our agents."""

import numpy as np
import pyspiel
from open_spiel.python.algorithms import ismcts, mcts

from dackel_agents.openspiel import AgentBot  # This registers the game too.

rng = np.random.RandomState(0)


def mean_reward(parameters, opponent, games, simulations):
    game = pyspiel.load_game("python_dackel_drauf", parameters)
    searcher = ismcts.ISMCTSBot(
        game,
        mcts.RandomRolloutEvaluator(random_state=rng),
        uct_c=2.0,
        max_simulations=simulations,
        random_state=rng,
        final_policy_type=ismcts.ISMCTSFinalPolicyType.MAX_VALUE,
    )
    # Left to itself, the bot resamples with numbers that no seed fixes.
    searcher.set_resampler(lambda state, seat: state.resample_from_infostate(seat, rng.uniform))
    bots = [searcher, AgentBot(opponent, seed=0)]
    rewards = [pyspiel.evaluate_bots(game.new_initial_state(), bots, seed) for seed in range(games)]
    return np.mean(rewards, axis=0)[0]


if __name__ == "__main__":
    small = mean_reward({"preset": "small"}, "random", games=40, simulations=50)
    print(f"In 40 games of `small` against `random`, IS-MCTS earns {small:+.2f} a game.")
    assert small > 0

    # The printed material, played until somebody has got rid of three cards.
    printed = mean_reward({"num_players": 2, "goal": 15}, "trusting", games=1, simulations=30)
    print(f"In a short game with the printed material against `trusting`, it earns {printed:+.0f}.")
