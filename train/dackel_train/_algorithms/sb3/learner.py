"""Trains sb3-contrib's unchanged `MaskablePPO` in seat 0 against named opponents."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from torch import nn

from dackel_agents._neural.compiled import Weights
from dackel_agents._neural.modules import arrays_of, load_arrays
from dackel_agents._neural.policy import Forward
from dackel_agents._roster.spec import Spec

from ..._config.ppo import at_progress
from ..._config.sources import Sources
from ..._config.streams import DEALS, UPDATES, WEIGHTS, stream_seed
from ..._config.training import TrainConfig
from ..contract import Sections
from ..limits import require_enough_memory
from ..pairings import games_by_pairing
from ..torch_state import device_of, seeded, threads
from .joined import JoinedVecEnv
from .moments import moments_of, restore_moments
from .vec_env import SoloVecEnv

_COLUMNS = (
    *("loss", "policy_gradient_loss", "value_loss", "entropy", "approx_kl", "clip_fraction"),
    *("explained_variance", "learning_rate", "entropy_coef"),
)


class Sb3Learner:
    """The learner `sb3`. A resume deals new games, since the library cannot store running ones."""

    def __init__(self, config: TrainConfig, sources: Sources) -> None:
        self._config, ppo, spec = config, config.ppo, config.network
        self.architecture, self._device = sources.architecture(config), device_of(config)
        self.steps = self.updates = self.games_played = 0
        # The library keeps a second copy of its buffer, in another order.
        require_enough_memory(config, 2 * self.architecture.encoder.size)
        self._games = JoinedVecEnv(
            [
                SoloVecEnv(
                    size,
                    opponents=sources.seated(
                        cast(Spec, opponent), options.num_players, config.threads
                    ),
                    options=options,
                )
                for (options, opponent), size in games_by_pairing(config).items()
            ]
        )
        decisions = ppo.games * ppo.rollout
        with self._seeded(WEIGHTS):
            self._model = MaskablePPO(
                "MlpPolicy",
                self._games,
                learning_rate=lambda _: at_progress(ppo.learning_rate, self.steps / config.steps),
                n_steps=ppo.rollout,
                batch_size=_safe_minibatch_size(decisions, ppo.minibatch),
                n_epochs=ppo.epochs,
                gamma=ppo.gamma,
                gae_lambda=ppo.gae_lambda,
                clip_range=ppo.clip,
                vf_coef=ppo.value_loss,
                max_grad_norm=ppo.max_grad_norm,
                policy_kwargs={
                    "net_arch": [spec.width, spec.width],
                    "activation_fn": {"relu": nn.ReLU, "tanh": nn.Tanh}[
                        spec.keywords["activation"]
                    ],
                },
                device=self._device,
            )
        policy = self._model.policy
        # These are the policy's layers, under the names that a checkpoint of the kind `mlp` has.
        self._network = nn.ModuleDict(
            {"layers": policy.mlp_extractor.policy_net, "actions": policy.action_net}
        )
        self._parameters = dict(policy.named_parameters())
        if initial := sources.initial():
            load_arrays(self._network, initial.weights, self.architecture.name)
        self._deal()

    def rehearse(self) -> None:
        """Let the opponents play one rollout, while seat 0 always takes its first legal action."""
        self._games.reset()
        for _ in range(self._config.ppo.rollout):
            self._games.step(np.argmax(self._games.env_method("action_masks"), 1))

    def iterate(self) -> dict[str, float]:
        config, model, logger = self._config, self._model, Logger(None, [])
        decisions, ended = config.ppo.games * config.ppo.rollout, self._games.games_ended
        model.ent_coef = at_progress(config.ppo.entropy, self.steps / config.steps)
        model.set_logger(logger)
        with self._seeded(UPDATES, self.updates):
            try:
                model.learn(decisions, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
            except ValueError as error:
                if self._is_finite():
                    raise
                raise self._diverged() from error
        logged = {key.removeprefix("train/"): float(x) for key, x in logger.name_to_value.items()}
        if not (self._is_finite() and math.isfinite(logged["loss"])):
            raise self._diverged()
        self.steps, self.updates = self.steps + decisions, self.updates + 1
        self.games_played += self._games.games_ended - ended
        logged |= {"entropy": -logged["entropy_loss"], "entropy_coef": model.ent_coef}
        return {name: logged[name] for name in _COLUMNS}

    def weights(self) -> Weights:
        return arrays_of(self._network)

    def policy(self) -> Forward:
        return self.architecture.compiled(self.weights(), np.float32)

    def state(self) -> Sections:
        policy = self._model.policy
        moments = moments_of(policy.optimizer, self._parameters)
        return {"policy": arrays_of(policy), "games": {"deal": np.array(self.updates)}, **moments}

    def restore(self, state: Sections) -> None:
        load_arrays(self._model.policy, state["policy"], self.architecture.name)
        restore_moments(self._model.policy.optimizer, self._parameters, state)
        self._deal(int(state["games"]["deal"]))

    def _deal(self, updates: int = 0) -> None:
        """Seed the games with which the next update begins."""
        for place, part in enumerate(self._games.parts):
            part.seed(stream_seed(self._config.seed, DEALS, updates, place))

    def _is_finite(self) -> bool:
        return all(each.isfinite().all() for each in self._parameters.values())

    def _diverged(self) -> FloatingPointError:
        return FloatingPointError(f"the loss is not finite after {self.steps:,} steps")

    @contextmanager
    def _seeded(self, *purpose: int) -> Iterator[None]:
        seed = stream_seed(self._config.seed, *purpose)
        with seeded(seed, self._device), threads(self._config.threads):
            yield


def _safe_minibatch_size(decisions: int, size: int) -> int:
    """Raise `size` until the last minibatch has more than one decision, or SB3 would get NaN."""
    return next(
        each for each in range(min(size, decisions), decisions + 1) if decisions % each != 1
    )
