"""PPO's main loop: play a rollout, estimate advantages, and take a step on each minibatch."""

import math
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dackel_agents._code.blame import blamed
from dackel_agents._neural.compiled import Weights
from dackel_agents._neural.modules import arrays_of, load_arrays
from dackel_agents._neural.policy import Forward
from dackel_env import DackelError
from dackel_env._base.arrays import Array

from ..._config.mix import PAST
from ..._config.ppo import at_progress
from ..._config.sources import Sources
from ..._config.streams import UPDATES, WEIGHTS, stream_seed
from ..._config.training import TrainConfig
from ..contract import Sections
from ..limits import require_enough_memory
from ..torch_state import device_of, seeded, threads
from .arena import PastSelves
from .buffer import Selection
from .collector import Collector, Players
from .compiled_loss import backward_to_network
from .kernels import Coefficients
from .loss import ExtraLoss, Magnet, Minibatch, Scheduled, dice_loss, ppo_loss
from .model import Model
from .optimizer import Optimizer

# A log-probability may differ by this much between a rollout and an update, through rounding.
_SAME_LOG_PROB = 0.01


class Learner:
    """The learner `ppo`. It holds the networks, the optimiser and the running games."""

    def __init__(self, config: TrainConfig, sources: Sources) -> None:
        self._config, ppo = config, config.ppo
        self.architecture, self._device = sources.architecture(config), device_of(config)
        self.steps = self.updates = self.games_played = 0
        self._extra_loss: ExtraLoss | None = None
        self._magnet: Magnet | None = None
        self.past: PastSelves | None = None
        with seeded(stream_seed(config.seed, WEIGHTS), self._device), threads(1):
            self.model = self._new_model()
            if initial := sources.initial():
                load_arrays(self.model.network, initial.weights, self.architecture.name)
                self._scale_inputs_by(initial.architecture.encoder.standard)
            if hook := sources.hooks.get("ppo.extra_loss"):
                self._extra_loss = ExtraLoss(hook, self.model.network).to(self._device)
            if any(ppo.magnet.weight):
                self._magnet = Magnet(self.model, ppo.magnet.rate, self._new_model)
        if PAST in config.opponents:
            self.past = PastSelves(config, self.weights(), self.model.policy_with)

        # A user's loss module runs in training mode. It may contain the network, which must not.
        trained = nn.ModuleList([self.model, *filter(None, [self._extra_loss])]).train()
        self.model.use_evaluation_mode()
        self._parameters = {k.removeprefix("0."): x for k, x in trained.named_parameters()}
        self._optimizer = Optimizer(self._parameters, ppo)

        policy = self.policy()
        state = policy.initial_state(1)
        if state is not None and ppo.advantage_filter:
            message = "ppo.advantage_filter has no effect on a network with a memory"
            warnings.warn(message, stacklevel=2)
        require_enough_memory(
            config, self.architecture.encoder.size, 0 if state is None else state.nbytes
        )
        # On a CPU, kernels compute the loss, unless it has a magnet or a user's term.
        is_plain = not (self._magnet or self._extra_loss)
        self._has_compiled_loss = is_plain and self._device.type == "cpu"
        if self._has_compiled_loss and self.model.passes:
            self.model.passes.compile_plain_loss_ahead()
        self.collector = Collector(config, sources, self.architecture, policy)

    def iterate(self) -> dict[str, float]:
        """Play one rollout and learn from it. Returns the update's metrics."""
        with self._seeded() as rng:
            self.games_played += self.collect(rng)
            metrics = self._update(rng) if len(self.collector.buffer) else {}
        weights_are_finite = all(each.isfinite().all() for each in self.model.parameters())
        if not (weights_are_finite and math.isfinite(metrics.get("loss", 0))):
            raise FloatingPointError(f"the loss is not finite after {self.steps:,} steps")
        before, every = self.steps, self._config.past.every
        self.steps, self.updates = before + len(self.collector.buffer), self.updates + 1
        if self.past and self.steps // every > before // every:
            self.past.add(self.weights())
        if self._magnet:
            self._magnet.follow(self.model)
        return metrics

    def collect(self, rng: np.random.Generator) -> int:
        """Play one rollout into the buffer. Returns how many games ended."""
        if self.past:
            self.past.draw(rng)
        with threads(1):  # Torch's idle threads would spin on the cores that the rollout needs.
            critic = self.model.critic.compiled().values
            return self.collector.collect(Players(self.policy(), critic, self.past))

    def _update(self, rng: np.random.Generator) -> dict[str, float]:
        ppo, buffer = self._config.ppo, self.collector.buffer
        learning_rate = self._now(ppo.learning_rate)
        logged: dict[str, list[float]] = defaultdict(list)
        with threads(1 if self.model.passes else self._config.threads):
            for _ in range(ppo.epochs):
                for selection in buffer.minibatches(ppo.minibatch, rng, ppo.advantage_filter):
                    for name, term in self.backward(selection).items():
                        logged[name].append(term)
                    self._optimizer.step(learning_rate)
                    self.model.update_running_statistics(
                        self.collector.open, self.collector.memory.states
                    )
        variance = buffer.target[buffer.rows].var()
        unexplained = buffer.advantage[buffer.rows].var() / variance if variance else math.nan
        return {name: fmean(terms) for name, terms in logged.items()} | {
            "explained_variance": float(1 - unexplained),
            "learning_rate": learning_rate,
            "entropy_coef": self._now(ppo.entropy),
        }

    def backward(self, selection: Selection) -> dict[str, float]:
        """Set the parameters' gradients from one minibatch. Returns the terms of its loss."""
        ppo, buffer = self._config.ppo, self.collector.buffer
        entropy, magnet = self._now(ppo.entropy), self._now(ppo.magnet.weight)
        for parameter in self._parameters.values():
            parameter.grad = None
        if self._has_compiled_loss:
            coefficients = Coefficients(ppo.clip, ppo.value_loss, entropy)
            if self.model.passes:
                return self.model.passes.backward_of_plain_loss(buffer, selection, coefficients)
            return self._backward_with_compiled_loss(selection, coefficients)
        batch = Minibatch(self.model, buffer, selection)
        reference = self._magnet.log_probs(batch, buffer, selection) if self._magnet else None
        terms = ppo_loss(batch, ppo, Scheduled(entropy, magnet), reference, self._extra_loss)
        self._backpropagate([(terms["loss"], None)])
        return {name: term.item() for name, term in terms.items()}

    def _backward_with_compiled_loss(
        self, selection: Selection, coefficients: Coefficients
    ) -> dict[str, float]:
        """Let torch run the network and any side task, and a kernel the critic and PPO's loss."""
        model, buffer = self.model, self.collector.buffer
        logits, context, guesses = model.outputs(buffer, selection)
        by_logits, by_context, terms = backward_to_network(
            model.critic, logits, context, buffer, selection, coefficients
        )
        roots: list[tuple[Tensor, Tensor | None]] = [(logits, by_logits), (context, by_context)]
        if guesses is not None:
            truths = model.tensor(buffer.truths, selection.rows)
            side_loss = dice_loss(guesses, truths, torch.from_numpy(selection.weight))
            roots.append((self._config.ppo.dice_loss * side_loss, None))
            terms["dice_loss"] = side_loss.item()
            terms["loss"] += self._config.ppo.dice_loss * terms["dice_loss"]
        self._backpropagate(roots)
        return terms

    def _backpropagate(self, roots: list[tuple[Tensor, Tensor | None]]) -> None:
        """Run autograd from pairs of a tensor and its gradient, which is None for a scalar loss."""
        # A user's network may return an output that depends on no parameter.
        tensors = [tensor for tensor, _ in roots if tensor.requires_grad]
        gradients = [gradient for tensor, gradient in roots if tensor.requires_grad]
        own_code = self._own_code()
        with blamed(f"the backward pass through {own_code}") if own_code else nullcontext():
            torch.autograd.backward(tensors, gradients)

    def rehearse(self) -> None:
        """Run a user's code on one rollout and one minibatch, and check that it is repeatable."""
        buffer, name = self.collector.buffer, self.architecture.name
        with self._seeded() as rng, threads(1):
            self.collect(rng)
            if not len(buffer):
                return
            self.backward(selection := next(buffer.minibatches(self._config.ppo.minibatch, rng)))
            # These passes follow the loss, in case a user's loss has left training mode on.
            first, second = (Minibatch(self.model, buffer, selection) for _ in range(2))
            self.model.update_running_statistics(self.collector.open, self.collector.memory.states)
        if not torch.allclose(first.log_probs, second.log_probs, atol=1e-5):
            raise DackelError(
                f"{name} gave other logits for the same inputs; expected it to draw random "
                "numbers, as dropout does, only while `self.training` is true"
            )
        again = first.log_probs.gather(1, first.action[:, None])[:, 0]
        if not (again - first.old_log_prob).abs().max() < _SAME_LOG_PROB:
            raise DackelError(
                f"{name} gave other logits in an update than in its rollout; expected a row's "
                "result to follow from its own inputs and state alone, and forward_sequence to "
                "agree with forward"
            )
        for key, parameter in self._parameters.items():
            if parameter.grad is not None and not parameter.grad.to_dense().isfinite().all():
                raise DackelError(
                    f"{self._own_code()} gave {key} a gradient of NaN or infinity; "
                    "expected finite numbers"
                )

    def weights(self) -> Weights:
        return self.model.weights()

    def policy(self) -> Forward:
        return self.model.policy()

    def state(self) -> Sections:
        state: dict[str, Mapping[str, Array]] = {"policy": arrays_of(self.model)}
        if (standard := self.architecture.encoder.standard) is not None:
            state["inputs"] = {"standard": standard.copy()}
        for part in self._parts():
            state |= part.state()
        return state

    def restore(self, state: Sections) -> None:
        self._scale_inputs_by(state.get("inputs", {}).get("standard"))
        load_arrays(self.model, state["policy"], self.architecture.name)
        for part in self._parts():
            part.restore(state)

    def _parts(self) -> list[Any]:
        """Return the components that store and restore their own sections of the state."""
        parts = self.collector, self._optimizer, self._extra_loss, self._magnet, self.past
        return [each for each in parts if each is not None]

    def _scale_inputs_by(self, standard: Array | None) -> None:
        """Take over the input scale of loaded weights, which may come from another game."""
        if (ours := self.architecture.encoder.standard) is not None:
            if standard is None:
                raise DackelError("its weights were trained without network.standardize")
            ours[:] = standard

    def _own_code(self) -> str:
        """Name the user's code that gradients pass through, or return "" if there is none."""
        names = [self.architecture.name] if self.architecture.own_class else []
        if self._extra_loss:
            names.append(self._extra_loss.who)
        return " and ".join(names)

    def _new_model(self) -> Model:
        config = self._config
        return Model(self.architecture, bool(config.ppo.dice_loss), self._device, config.threads)

    def _now(self, schedule: tuple[float, float]) -> float:
        return at_progress(schedule, self.steps / self._config.steps)

    @contextmanager
    def _seeded(self) -> Iterator[np.random.Generator]:
        """Seed an update from its number, so that a resume needs no stored generator."""
        seed = stream_seed(self._config.seed, UPDATES, self.updates)
        with seeded(seed, self._device):
            yield np.random.default_rng(seed)
