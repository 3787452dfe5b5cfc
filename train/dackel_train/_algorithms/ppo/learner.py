"""PPO from top to bottom: a rollout, its advantages, and gradient steps on its minibatches."""

import math
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from statistics import fmean

import numpy as np
import torch
from torch import nn

from dackel_agents._code.blame import blamed
from dackel_agents._neural import Forward, Weights
from dackel_agents._neural.modules import arrays_of, load_arrays
from dackel_env import DackelError
from dackel_env._base.arrays import Array

from ..._config.choices import PAST
from ..._config.sources import Sources
from ..._config.streams import UPDATES, WEIGHTS, stream_seed
from ..._config.training import TrainConfig, at_progress
from ..contract import Sections
from ..limits import require_room
from ..torch_state import device_of, seeded, threads
from .arena import PastSelves
from .buffer import Selection
from .collector import Collector, Players
from .kernels import Coefficients
from .loss import ExtraLoss, Magnet, Minibatch, Scheduled, ppo_loss
from .model import Model
from .optimizer import Optimizer

# A chance may differ by this factor between a rollout and an update, through rounding.
_SAME_LOG_PROB = 0.01


class Learner:
    """All that changes during a run."""

    def __init__(self, config: TrainConfig, sources: Sources) -> None:
        self._config, ppo = config, config.ppo
        self.architecture, self._device = sources.architecture(config), device_of(config)
        self.steps = self.updates = self.games_played = 0
        with self._seeded(WEIGHTS), threads(1):
            self.model = self._new_model()
            if initial := sources.initial(self.architecture):
                load_arrays(self.model.network, initial.weights, self.architecture.name)
                self._scale_inputs_by(initial.architecture.encoder.standard)
            hook = sources.hooks.get("ppo.extra_loss")
            self._extra_loss = (
                ExtraLoss(hook, self.model.network).to(self._device) if hook else None
            )
            reference = self._new_model() if any(ppo.magnet.weight) and ppo.magnet.rate else None
        if reference:
            load_arrays(reference.network, self.weights(), self.architecture.name)
        self._magnet = Magnet(reference, ppo.magnet.rate) if any(ppo.magnet.weight) else None
        self.past = None
        if PAST in config.opponents:
            self.past = PastSelves(config, self.weights(), self.model.policy_with)
        # An own loss is in training mode. It may hold the network, which must not be.
        trained = nn.ModuleList([self.model, *filter(None, [self._extra_loss])]).train()
        self.model.stop_training_mode()
        self._parameters = dict(self.model.named_parameters())
        self._parameters |= {k: x for k, x in trained.named_parameters() if k[0] != "0"}
        self._optimizer = Optimizer(self._parameters, ppo)
        state = self.model.checked.initial_state(1)
        if state is not None and ppo.advantage_filter:
            message = "ppo.advantage_filter has no effect, since a memory learns from whole games"
            warnings.warn(message, stacklevel=2)
        require_room(config, self.architecture.encoder.size, 0 if state is None else state.nbytes)
        policy = self.policy()
        # The compiled passes know the plain loss too, without a magnet or an own term.
        self._shortcut = None if self._magnet or self._extra_loss else self.model.passes
        if self._shortcut:
            self._shortcut.compile_plain_loss_ahead()
        self.collector = Collector(config, sources, self.architecture, policy)

    def weights(self) -> Weights:
        return self.model.weights()

    def policy(self) -> Forward:
        return self.model.policy()

    def iterate(self) -> dict[str, float]:
        """One rollout and one update. Returns their metrics."""
        rng, every = self._generator(), self._config.past.every
        with self._seeded(UPDATES, self.updates):
            self.games_played += self.collect(rng)
            metrics = self._update(rng) if len(self.collector.buffer) else {}
        weights_are_finite = all(each.isfinite().all() for each in self.model.parameters())
        if not (weights_are_finite and math.isfinite(metrics.get("loss", 0))):
            raise FloatingPointError(f"the loss is not finite after {self.steps:,} steps")
        before = self.steps
        self.steps, self.updates = before + len(self.collector.buffer), self.updates + 1
        if self.past and self.steps // every > before // every:
            self.past.add(self.weights())
        if self._magnet:
            self._magnet.follow(self.model)
        return metrics

    def collect(self, rng: np.random.Generator) -> int:
        """Fill the buffer. Returns how many games ended."""
        if self.past:
            self.past.draw(rng)
        with threads(1):  # Torch's idle threads would spin on the cores that ours need.
            critic = self.model.critic.compiled().values
            return self.collector.collect(Players(self.policy(), critic, self.past))

    def _update(self, rng: np.random.Generator) -> dict[str, float]:
        ppo, buffer = self._config.ppo, self.collector.buffer
        learning_rate = at_progress(ppo.learning_rate, self.steps / self._config.steps)
        logged: dict[str, list[float]] = defaultdict(list)
        with self._threads_of_an_update():
            for _ in range(ppo.epochs):
                for selection in buffer.minibatches(ppo.minibatch, rng, ppo.advantage_filter):
                    for name, term in self.backward(selection).items():
                        logged[name].append(term)
                    self._optimizer.step(learning_rate)
                    self.model.follow_statistics(self.collector.open, self.collector.memory.states)
        variance = buffer.target[buffer.rows].var()
        unexplained = buffer.advantage[buffer.rows].var() / variance if variance else math.nan
        return {name: fmean(terms) for name, terms in logged.items()} | {
            "explained_variance": float(1 - unexplained),
            "learning_rate": learning_rate,
            "entropy_coef": self._scheduled().entropy,
        }

    def backward(self, selection: Selection) -> dict[str, float]:
        """Give the parameters the gradients of one minibatch. Returns the terms of its loss."""
        ppo, buffer, scheduled = self._config.ppo, self.collector.buffer, self._scheduled()
        if self._shortcut:
            coefficients = Coefficients(ppo.clip, ppo.value_loss, scheduled.entropy)
            return self._shortcut.backward_of_plain_loss(buffer, selection, coefficients)
        batch = Minibatch(self.model, buffer, selection)
        reference = self._magnet.log_probs(batch, buffer, selection) if self._magnet else None
        terms = ppo_loss(batch, ppo, scheduled, reference, self._extra_loss)
        for parameter in self._parameters.values():
            parameter.grad = None
        if own_code := self._own_code():
            with blamed(f"the backward pass through {own_code}"):
                terms["loss"].backward()
        else:
            terms["loss"].backward()
        return {name: term.item() for name, term in terms.items()}

    def rehearse(self) -> None:
        """Try a researcher's own code on a rollout and one minibatch, and go back."""
        before = self.state()
        self._try_a_minibatch()
        self.restore(before)

    def _try_a_minibatch(self) -> None:
        buffer, rng = self.collector.buffer, self._generator()
        with self._seeded(UPDATES, self.updates):
            self.collect(rng)
            if not len(buffer):
                return
            selection = next(buffer.minibatches(self._config.ppo.minibatch, rng))
            with self._threads_of_an_update():
                self.backward(selection)
                # After the loss, which may have changed the network's mode.
                first, second = (Minibatch(self.model, buffer, selection) for _ in range(2))
                self.model.follow_statistics(self.collector.open, self.collector.memory.states)
        if not torch.allclose(first.log_probs, second.log_probs, atol=1e-5):
            raise DackelError(
                f"{self.architecture.name} gave other logits for the same inputs; expected it to "
                "draw chance, as dropout does, only while `self.training` is true"
            )
        again = first.log_probs.gather(1, first.action[:, None])[:, 0]
        if not (again - first.old_log_prob).abs().max() < _SAME_LOG_PROB:
            raise DackelError(
                f"{self.architecture.name} gave other logits in an update than in its rollout; "
                "expected a row's result to follow from its own inputs and state alone, and "
                "forward_sequence to agree with forward"
            )
        for name, parameter in self._parameters.items():
            if parameter.grad is not None and not parameter.grad.isfinite().all():
                raise DackelError(
                    f"{self._own_code()} gave {name} a gradient of NaN or infinity; "
                    "expected finite numbers"
                )

    def state(self) -> Sections:
        standard = self.architecture.encoder.standard
        return {
            **({} if standard is None else {"inputs": {"standard": standard.copy()}}),
            **{name: arrays_of(module) for name, module in self._modules().items()},
            **(self.past.state() if self.past else {}),
            **(self._extra_loss.state() if self._extra_loss else {}),
            **self._optimizer.state(),
            **self.collector.state(),
        }

    def restore(self, state: Sections) -> None:
        self._scale_inputs_by(state.get("inputs", {}).get("standard"))
        self.collector.restore(state)
        for name, module in self._modules().items():
            load_arrays(module, state.get(name, {}), self.architecture.name)
        if self._extra_loss:
            self._extra_loss.restore(state)
        self._optimizer.restore(state)
        if self.past:
            self.past.restore(state)

    def _scale_inputs_by(self, standard: Array | None) -> None:
        """Weights make sense only with the scale that they learned, perhaps in another game."""
        if (ours := self.architecture.encoder.standard) is not None:
            if standard is None:
                raise DackelError("its weights learned without network.standardize")
            ours[:] = standard

    def _modules(self) -> dict[str, nn.Module]:
        reference = self._magnet.model.network if self._magnet and self._magnet.model else None
        modules = {"policy": self.model, "magnet": reference}
        return {name: module for name, module in modules.items() if module is not None}

    def _own_code(self) -> str:
        network = [self.architecture.name] if self.architecture.own_class else []
        return " and ".join(network + ([self._extra_loss.who] if self._extra_loss else []))

    def _new_model(self) -> Model:
        config = self._config
        return Model(self.architecture, bool(config.ppo.dice_loss), self._device, config.threads)

    def _scheduled(self) -> Scheduled:
        ppo, progress = self._config.ppo, self.steps / self._config.steps
        return Scheduled(
            *(at_progress(each, progress) for each in (ppo.entropy, ppo.magnet.weight))
        )

    def _generator(self) -> np.random.Generator:
        return np.random.default_rng(stream_seed(self._config.seed, UPDATES, self.updates))

    @contextmanager
    def _seeded(self, *purpose: int) -> Iterator[None]:
        with seeded(stream_seed(self._config.seed, *purpose), self._device):
            yield

    def _threads_of_an_update(self) -> AbstractContextManager[None]:
        return threads(1 if self.model.passes else self._config.threads)
