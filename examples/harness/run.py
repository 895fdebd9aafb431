"""A training run: its step count, random numbers, checkpoints, logs and result."""

from __future__ import annotations

import contextlib
import sys
import time
from pathlib import Path
from typing import Any, Iterator, Mapping

import numpy as np
from tqdm import tqdm

import tf_util as U
from harness.backend import Tensor, tf
from harness.checkpoints import read_checkpoint, write_checkpoint
from harness.environments import Task
from harness.episodes import evaluate
from harness.errors import RunError
from harness.events import EventLog
from harness.flags import Config, Flags
from harness.interrupts import StopRequest
from harness.run_folder import RunFolder


class Stopped(Exception):
    """Training stopped on the signal `args[0]`, and its checkpoint is written."""


class Run:
    """What an example's `main` is given. With MPI every rank has one, and rank 0 alone writes.

    Attributes:
        config: The flags.
        task: The environment.
        rng: The run's random numbers, which are checkpointed and the same on every rank.
        steps: Environment steps of training so far. The example adds to it.
    """

    def __init__(self, config: Config, task: Task, folder: RunFolder) -> None:
        self.config, self.task = config, task
        self.rng = np.random.default_rng(config.seed)
        self.steps = self._steps_before_turn = 0
        self._folder = folder
        self._leads = U.process_rank() == 0
        self._events: EventLog | None = None
        self._event_sizes: dict[str, int] = {}
        self._seconds = 0.0
        self._clock = time.perf_counter()

    def train(self, **parts: Any) -> Iterator[None]:
        """Restores the checkpoint, then yields until `steps` reaches `--total_steps`.

        Between two turns of the loop it moves the progress bar, saves and heeds Ctrl-C.

        Args:
            **parts: What to checkpoint beside the global variables. Each has `get_state()`, which
                returns a dictionary of arrays and JSON values, and `set_state(state)`.
        """
        config, alone = self.config, U.process_count() == 1
        U.initialize()
        if (config.resume or config.eval_only) and self._folder.checkpoint.exists():
            self._restore(parts)
        if len(np.unique(U.all_gather(np.array(self.steps)))) > 1:
            raise RunError(f"the ranks found different checkpoints; all must see {config.logdir}")
        if config.eval_only:
            return
        with self._logging(), self._progress_bar() as self._bar, StopRequest() as stop:
            while self.steps < config.total_steps:
                self._steps_before_turn = self.steps
                yield
                self._bar.update(self.steps - self._steps_before_turn)
                # Every rank must stop after the same turn, whichever of them got the signal.
                signal = stop.signal if alone else int(U.all_gather(np.array(stop.signal)).max())
                if (
                    signal
                    or self.passed(config.checkpoint_every)
                    or self.steps >= config.total_steps
                ):
                    self._save(parts)
                if signal:
                    raise Stopped(signal)

    def passed(self, interval: int) -> bool:
        """Returns whether this turn took `steps` to or past a multiple of `interval`."""
        return self.steps // interval > self._steps_before_turn // interval

    def log(self, scalars: Mapping[str, float], summary: bytes = b"") -> None:
        """Logs scalars by tag, and what a summary op returned, at the current step."""
        if self._events is not None:
            self._events.add(self.steps, scalars, summary)
        if "episode/return" in scalars:
            self._bar.set_postfix_str(f"return {scalars['episode/return']:.1f}", refresh=False)

    def require_finite(self, values: Any, name: str) -> None:
        """Ends the run before NaN or infinity can reach a checkpoint."""
        if not np.isfinite(values).all():
            raise RunError(
                f"{name} is not finite at step {self.steps}; check the environment's rewards and "
                "observations, or lower --learning_rate"
            )

    def finish(self, observation: Tensor, action: Tensor, **details: Any) -> None:
        """Evaluates the greedy policy, writes `result.json` with `details` added, and exports."""
        if not self._leads:
            return
        config = self.config
        policy = U.function([observation], action)
        returns = evaluate(self.task, policy, config.seed, config.eval_episodes)
        print(
            f"{config.env}: mean return {returns.mean():.1f} over {len(returns)} episodes, "
            f"after {self.steps:,} steps and {self._seconds:.1f} s of training ({config.logdir})"
        )
        result = {
            "env": config.env,
            "seed": config.seed,
            "eval_mean_return": float(returns.mean()),
            "env_steps": self.steps,
            **details,
            "train_seconds": self._seconds,
            "eval_returns": returns.tolist(),
        }
        if config.eval_only:
            self._offer_result(result)
        else:
            self._folder.write_result(result)
        if config.export:
            path = Path(config.export).expanduser()
            inputs, outputs = {"observation": observation}, {"action": action}
            U.export_saved_model(path, inputs, outputs, overwrite=True)

    def _offer_result(self, result: dict[str, Any]) -> None:
        """A run that is read-only, or still training, can be evaluated all the same."""
        try:
            with self._folder.locked():
                self._folder.write_result(result)
        except (RunError, OSError) as error:
            print(f"warning: {self._folder.result} was not written: {error}", file=sys.stderr)

    def _progress_bar(self) -> tqdm:
        return tqdm(
            total=self.config.total_steps,
            initial=self.steps,
            unit="step",
            unit_scale=True,
            mininterval=0.2 if sys.stderr.isatty() else 5,
            disable=not self._leads,
        )

    @contextlib.contextmanager
    def _logging(self) -> Iterator[None]:
        if not self._leads:
            yield
            return
        flags = Flags.to_save(self.config)
        self._folder.write_flags(flags)
        self._events = EventLog(self._folder.path, self._event_sizes, self.steps + 1)
        with contextlib.closing(self._events):
            if self.steps == 0:
                self._events.describe(tf.get_default_graph(), flags)
            yield

    def _save(self, parts: Mapping[str, Any]) -> None:
        if self._events is None:
            return
        variables = tf.get_default_session().run({v.op.name: v for v in tf.global_variables()})
        checkpoint = {name: part.get_state() for name, part in parts.items()}
        checkpoint["variables"] = variables
        now = time.perf_counter()
        self._seconds, self._clock = self._seconds + now - self._clock, now
        checkpoint["run"] = {
            "steps": self.steps,
            "seconds": self._seconds,
            "rng": self.rng.bit_generator.state,
            "event_sizes": self._events.commit(),
        }
        write_checkpoint(self._folder.checkpoint, checkpoint)

    def _restore(self, parts: Mapping[str, Any]) -> None:
        checkpoint = read_checkpoint(self._folder.checkpoint)
        try:
            for variable in tf.global_variables():
                U.set_value(variable, checkpoint["variables"][variable.op.name])
            run = checkpoint["run"]
            self.steps, self._seconds = run["steps"], run["seconds"]
            self._event_sizes = run["event_sizes"]
            self.rng.bit_generator.state = run["rng"]
            for name, part in parts.items():
                part.set_state(checkpoint[name])
        except (KeyError, TypeError, ValueError) as error:
            raise RunError(
                f"{self._folder.checkpoint} does not fit the run that {self._folder.manifest.name} "
                f"describes ({error})"
            ) from error
