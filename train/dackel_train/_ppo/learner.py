"""Collects rollouts from an arena, and leaves the update to sb3-contrib's MaskablePPO."""

import math
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import FloatSchedule, LinearSchedule
from torch import Tensor

from dackel_agents._neural.agent import require_legal_actions, sample
from dackel_agents._neural.checkpoint import load_checkpoint
from dackel_agents._neural.networks import Network, Output, build_network, frozen_copy, log_chances
from dackel_agents._neural.spec import NetworkSpec
from dackel_agents._specs.spec import Spec
from dackel_env import DackelError
from dackel_env._base.arrays import Array
from dackel_env._base.terms import ACTIONS, ANIMALS, MAX_SEATS

from .._config.streams import DEALS, UPDATES, WEIGHTS, derive
from .._config.training import PAST, TrainConfig
from .._rollouts.arena import Arena
from .._rollouts.buffer import Buffer
from .._rollouts.critic_inputs import peek, peek_between_rounds
from .._rollouts.trajectories import OPEN, Trajectories
from .policy import Policy


class Learner:
    """All that changes during a run. It uses no global randomness."""

    def __init__(self, config: TrainConfig) -> None:
        self.config, ppo = config, config.ppo
        self.device = device_of(config)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(derive(config.seed, WEIGHTS))
            self.policy = Policy(build_network(config.network), ppo.dice_loss).to(self.device)
        if config.init:
            self.policy.network.load_state_dict(_weights_of(config.init, config.network))
        self.policy.optimizer = torch.optim.Adam(self.policy.parameters(), eps=1e-5, fused=True)
        self.arena = Arena(config, derive(config.seed, DEALS))
        self.buffer = Buffer(ppo.games * ppo.rollout, self.device)
        self.steps = self.updates = self.games_played = 0
        self.pool: list[Network] = (
            [frozen_copy(self.policy.network)] if PAST in config.opponents else []
        )
        lanes = ppo.games * MAX_SEATS
        self.memory = torch.zeros(lanes, ANIMALS, config.network.gru, device=self.device)
        self.first = np.ones(lanes, bool)
        self._ppo = _Update(config, self.policy, self.buffer)

    def iterate(self) -> dict[str, float]:
        """One rollout and one update. Returns their metrics."""
        self.collect()
        metrics = self._ppo.run(1 - self.steps / self.config.steps) if len(self.buffer) > 1 else {}
        weights_are_finite = all(each.isfinite().all() for each in self.policy.parameters())
        if not (weights_are_finite and math.isfinite(metrics.get("loss", 0))):
            raise FloatingPointError(f"the loss is not finite after {self.steps:,} steps")
        before, every = self.steps, self.config.past.every
        self.steps += len(self.buffer)
        self.updates += 1
        if self.pool and self.steps // every > before // every:
            self.pool = [*self.pool, frozen_copy(self.policy.network)][-self.config.past.size :]
        return metrics

    @torch.no_grad()
    def collect(self) -> Trajectories:
        ppo, arena = self.config.ppo, self.arena
        rng = np.random.default_rng(derive(self.config.seed, UPDATES, self.updates))
        past_self = self.pool[rng.integers(len(self.pool))] if self.pool else None
        trajectories = Trajectories(len(self.first), ppo.games * ppo.rollout)
        memory_before = self.memory.clone()
        for _ in range(ppo.rollout):
            now = {
                key: arena.gather(key) for key in ("observation", "action_mask", "uniform", "seat")
            }
            actions = np.zeros(arena.size, np.int64)
            learning, past = arena.movers(now["seat"])
            if past_self and len(past):
                actions[past] = self._act(past_self, now, past)[0]
            if len(learning):
                actions[learning], output, columns = self._act(self.policy.network, now, learning)
                peeked, truths = map(self._tensor, peek(arena.states()[learning]))
                values = self.policy.value(output.context, peeked).cpu().numpy()
                rows = trajectories.decide(learning * MAX_SEATS + now["seat"][learning], values)
                self.buffer.add(rows, peeked=peeked, truths=truths, **columns)
            outcome = arena.step(actions)
            trajectories.pay(outcome.rewards.ravel())
            if outcome.truncated.any():
                trajectories.pay(
                    ppo.gamma * self._values_at_truncation(outcome.truncated, trajectories)
                )
            ended = np.flatnonzero(outcome.ended.repeat(MAX_SEATS))
            trajectories.end(ended)
            self.first[ended] = True
            self.games_played += int(outcome.ended.sum())
        advantages, usable = trajectories.advantages(ppo.gamma, ppo.gae_lambda)
        self.buffer.close(trajectories, advantages, usable, memory_before, rng)
        return trajectories

    def _act(
        self, network: Network, now: dict[str, Array], games: Array
    ) -> tuple[Array, Output, dict[str, Tensor]]:
        """The actions, the network's output, and what an update needs to know of them."""
        lanes = games * MAX_SEATS + now["seat"][games]
        require_legal_actions(mask := now["action_mask"][games])
        animals, table = network.tensors(now["observation"][games], self.config.env)
        first, self.first[lanes] = self._tensor(self.first[lanes]), False
        memory = animals[..., :0]
        if network.gru is not None:
            memory = network.remember(animals, self.memory[lanes] * ~first[:, None, None])
            self.memory[lanes] = memory
        output = network(animals, table, memory)
        logs = log_chances(output.logits, self._tensor(mask))
        if not logs.isfinite().all():
            raise FloatingPointError(f"the policy is not finite after {self.steps:,} steps")
        actions = sample(logs.exp().cpu().numpy(), now["uniform"][games])
        action = self._tensor(actions)
        columns = {"animals": animals, "table": table, "first": first, "action": action}
        columns |= {
            "mask": self._tensor(mask),
            "log_chance": logs.gather(-1, action[:, None])[:, 0],
        }
        return actions, output, columns

    def _values_at_truncation(self, truncated: Array, trajectories: Trajectories) -> Array:
        """Per lane, the value of the seat's own last view where a time limit cut its game off."""
        values = np.zeros(len(self.first))
        lanes = np.flatnonzero(truncated.repeat(MAX_SEATS) & (trajectories.latest != OPEN))
        if len(lanes):
            network = self.policy.network
            views = self.arena.final_observations(*np.divmod(lanes, MAX_SEATS))
            animals, table = network.tensors(views, self.config.env)
            output = network(animals, table, network.remember(animals, self.memory[lanes]))
            peeked = self._tensor(peek_between_rounds(views))
            values[lanes] = self.policy.value(output.context, peeked).cpu().numpy()
        return values

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)


class _Update(MaskablePPO):
    """The library's own update, on our policy and buffer."""

    def __init__(self, config: TrainConfig, policy: Any, buffer: Any) -> None:
        ppo = config.ppo
        super().__init__(
            "MlpPolicy",
            env=None,  # type: ignore[arg-type]
            batch_size=ppo.minibatch,
            n_epochs=ppo.epochs,
            vf_coef=ppo.value_loss,
            max_grad_norm=ppo.max_grad_norm,
            device=device_of(config),
            _init_setup_model=False,
        )
        self.policy, self.rollout_buffer = policy, buffer
        self.action_space = spaces.Discrete(ACTIONS)
        self.clip_range = FloatSchedule(ppo.clip)
        self.lr_schedule = LinearSchedule(*ppo.learning_rate, end_fraction=1)
        self._entropy_schedule = LinearSchedule(*ppo.entropy, end_fraction=1)

    def run(self, progress_remaining: float) -> dict[str, float]:
        self._current_progress_remaining = progress_remaining
        self.ent_coef = self._entropy_schedule(progress_remaining)
        self.set_logger(Logger(None, []))
        self.train()
        logged = {
            key.removeprefix("train/"): float(x) for key, x in self.logger.name_to_value.items()
        }
        logged["entropy"], logged["entropy_coef"] = -logged["entropy_loss"], self.ent_coef
        return logged


def _weights_of(agent: str, expected: NetworkSpec) -> dict[str, Tensor]:
    path = Spec.parse(agent).checkpoint
    assert path is not None
    network = load_checkpoint(path).network
    if network.spec != expected:
        raise DackelError(
            f"init: to start from {agent}, set network to {network.spec.model_dump()}"
        )
    return network.state_dict()


def device_of(config: TrainConfig) -> torch.device:
    if config.device == "cuda" and not torch.cuda.is_available():
        raise DackelError("device is cuda, but torch finds no GPU")
    return torch.device("cuda" if config.device != "cpu" and torch.cuda.is_available() else "cpu")
