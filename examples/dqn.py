"""Double DQN with n-step targets, for environments with Discrete actions.

python examples/dqn.py --env=Acrobot-v1 --seed=1
"""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

import numpy as np
from harness.backend import Tensor, tf
from harness.environments import Task
from harness.episodes import Purpose, ResumableEnvironment, VectorEnvironment
from harness.errors import RunError
from harness.flags import Config, Flags
from harness.launch import launch
from harness.run import Run
from harness.schedules import ramp
from harness.spaces import Space

import tf_util as U

PRESETS = {
    "CartPole": "--total_steps=50000 --decay_steps=50000 --final_learning_rate=2e-5",
    "Acrobot": "--n_step=3 --learning_rate=1e-3 --final_learning_rate=5e-5",
    "MountainCar": "--total_steps=120000 --rescale",
}

FLAGS = Flags("dqn", __doc__, PRESETS)
FLAGS.integer("total_steps", 100_000, "Environment steps to train for.", 1)
FLAGS.integer("checkpoint_every", 10_000, "Steps between checkpoints.", 1)
FLAGS.integer("log_every", 1000, "Steps between logs of the loss and the histograms.", 1)
FLAGS.sizes("hidden", [64, 64], "Widths of the hidden ReLU layers.")
FLAGS.boolean("rescale", False, "Map the bounds of Box observations to -1 and 1.")
FLAGS.real("learning_rate", 2e-3, "Adam's step size at the start.", 1e-12, 1)
FLAGS.real("final_learning_rate", 2e-4, "Adam's step size after --decay_steps.", 0, 1)
FLAGS.integer("decay_steps", 100_000, "Steps over which the step size changes.", 1)
FLAGS.real("discount", 0.99, "Discount of each step's reward.", 0, 1)
FLAGS.integer("n_step", 5, "Rewards in a target before it bootstraps.", 1, 1000)
FLAGS.boolean("double_q", True, "Let the online network choose the target's action.")
FLAGS.real("huber_delta", 1.0, "Error at which the loss turns from square to linear.", 1e-12)
FLAGS.real("max_grad_norm", 10.0, "Global norm to which gradients are clipped.", 1e-12)
FLAGS.integer("buffer_size", 100_000, "Transitions that the replay buffer holds.", 1)
FLAGS.integer("batch_size", 128, "Transitions in one update.", 1)
FLAGS.integer("learning_starts", 1000, "Steps before the first update.", 0)
FLAGS.integer("train_every", 64, "Steps between bursts of updates.", 1)
FLAGS.integer("gradient_steps", 32, "Updates in one burst.", 1)
FLAGS.integer("target_every", 256, "Steps between copies to the target network.", 1)
FLAGS.real("tau", 1.0, "Share of the online network in a copy; 1 is a hard copy.", 1e-12, 1)
FLAGS.integer("exploration_steps", 10_000, "Steps over which epsilon falls from 1.", 1)
FLAGS.real("final_epsilon", 0.04, "Share of random actions after --exploration_steps.", 0, 1)
FLAGS.integer("select_every", 2500, "Steps between trials of the greedy policy.", 1)
FLAGS.integer("select_episodes", 30, "Episodes in a trial; 0 keeps the last policy.", 0, 10_000)
FLAGS.boolean("xla", True, "Compile the updates with XLA, on TensorFlow 2.")


class Batch(NamedTuple):
    """Transitions of up to n steps, whose target is `reward + discount * Q(next_observation)`."""

    observation: Any
    action: Any
    reward: Any
    discount: Any
    next_observation: Any


class ReplayBuffer:
    """A ring of single steps, which are joined into n-step transitions as they are drawn."""

    def __init__(self, capacity: int, observations: Space, n_step: int, discount: float) -> None:
        self._columns = {
            "observation": np.zeros((capacity, *observations.shape), observations.dtype),
            "action": np.zeros(capacity, np.int64),
            "next_observation": np.zeros((capacity, *observations.shape), observations.dtype),
            "reward": np.zeros(capacity, np.float32),
            "terminated": np.zeros(capacity, bool),
            "truncated": np.zeros(capacity, bool),
        }
        self._capacity, self._n_step, self._discount = capacity, n_step, discount
        self._added = 0

    def add(self, *step: Any) -> None:
        """Stores `observation, action, next observation, reward, terminated, truncated`."""
        for column, value in zip(self._columns.values(), step):
            column[self._added % self._capacity] = value
        self._added += 1

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Batch:
        """Draws an array of transitions. Each stops at an episode's end or the newest step."""
        observation, action, following, reward, terminated, truncated = self._columns.values()
        first = last = rng.integers(min(self._added, self._capacity), size=shape)
        newest = (self._added - 1) % self._capacity
        total, discount = reward[first], np.full(shape, self._discount, np.float32)
        for _ in range(self._n_step - 1):
            goes_on = ~(terminated[last] | truncated[last]) & (last != newest)
            last = (last + goes_on) % self._capacity
            total += goes_on * discount * reward[last]
            discount[goes_on] *= self._discount
        # A time limit is not a death: only a terminated step takes no bootstrap.
        discount[terminated[last]] = 0
        return Batch(observation[first], action[first], total, discount, following[last])

    def get_state(self) -> dict[str, Any]:
        """Returns the rows that are in use."""
        return {"added": self._added, **{k: v[: self._added] for k, v in self._columns.items()}}

    def set_state(self, state: dict[str, Any]) -> None:
        """Restores what `get_state` returned."""
        self._added = state["added"]
        for name, column in self._columns.items():
            column[: self._added] = state[name]


class Agent:
    """Three Q-networks: `online` learns, `target` trails it, and `best` is the best one so far."""

    def __init__(self, config: Config, task: Task) -> None:
        self._config, self._task = config, task
        self.observation = task.observations.placeholder("observation")
        greedy = task.actions.decode(self._q_values(self.observation, "online"))
        self.act = U.function([self.observation], greedy)
        self.best_action = task.actions.decode(self._q_values(self.observation, "best"))

        batch = Batch(
            self.observation,
            task.actions.placeholder("action"),
            tf.placeholder(tf.float32, [None], "reward"),
            tf.placeholder(tf.float32, [None], "discount"),
            task.observations.placeholder("next_observation"),
        )
        learning_rate = tf.placeholder(tf.float32, [], "learning_rate")
        optimizer = tf.train.AdamOptimizer(learning_rate)
        weights = U.scope_vars("online", trainable_only=True)

        def update(*tensors: Tensor) -> tuple[list[Tensor], Any]:
            with tf.name_scope("loss"):
                loss = self._loss(Batch(*tensors))
            gradients, _ = tf.clip_by_global_norm(tf.gradients(loss, weights), config.max_grad_norm)
            return [loss], optimizer.apply_gradients(zip(gradients, weights))

        # A whole burst of updates is one call: learn(*batches, learning_rate) returns [losses].
        self.learn = U.repeat_updates(batch, update, shared=[learning_rate], xla=config.xla)

        layers = {r"\1": r"online/(\w+)/.*"}
        with tf.name_scope("logged_gradients"):
            gradients = optimizer.compute_gradients(self._loss(batch), weights)
        histograms = [
            U.variable_summaries(weights, layers),
            U.gradient_summaries(gradients, layers),
        ]
        self.histograms = U.function(list(batch), tf.summary.merge(histograms))

    def _q_values(self, observation: Tensor, scope: str) -> Tensor:
        with tf.variable_scope(scope, reuse=tf.AUTO_REUSE, use_resource=True):
            x = self._task.observations.encode(observation, self._config.rescale)
            for index, width in enumerate(self._config.hidden):
                x = tf.nn.relu(U.dense(x, width, f"hidden{index}"))
            return U.dense(x, self._task.actions.size, "output")

    def _loss(self, batch: Batch) -> Tensor:
        def of_action(q_values: Tensor, action: Tensor) -> Tensor:
            return U.sum(q_values * self._task.actions.encode(action), axis=1)

        next_q = self._q_values(batch.next_observation, "target")
        if self._config.double_q:
            choice = self._task.actions.decode(self._q_values(batch.next_observation, "online"))
            next_value = of_action(next_q, choice)
        else:
            next_value = U.max(next_q, axis=1)
        target = tf.stop_gradient(batch.reward + batch.discount * next_value)
        value = of_action(self._q_values(batch.observation, "online"), batch.action)
        return U.mean(U.huber_loss(value - target, self._config.huber_delta))


class Selection:
    """Tries the greedy policy on episodes of its own, and keeps the best, as DQN often relapses."""

    def __init__(self, run: Run, agent: Agent) -> None:
        self._run, self._agent = run, agent
        rng = np.random.default_rng([run.config.seed, Purpose.SELECTION])
        self._seeds = Purpose.SELECTION.seeds(rng, run.config.select_episodes)
        self._envs = VectorEnvironment(run.task, len(self._seeds)) if len(self._seeds) else None
        self._record: dict[str, Any] = {
            "selection_episodes": 0,
            "selection_steps": 0,
            "selected_step": None,
            "selected_return": None,
        }

    def trial(self) -> None:
        """Copies `online` to `best` if it scores at least as well."""
        if self._envs is None:
            return
        episodes, record = self._envs.play(self._agent.act, self._seeds), self._record
        score = float(episodes.returns.mean())
        self._run.log({"selection/return": score})
        record["selection_episodes"] += len(self._seeds)
        record["selection_steps"] += episodes.steps
        if record["selected_step"] is None or score >= record["selected_return"]:
            record.update(selected_step=self._run.steps, selected_return=score)
            U.hard_update("best", "online")

    def get_state(self) -> dict[str, Any]:
        """Returns what the trials have cost, and which one won."""
        return self._record

    def set_state(self, state: dict[str, Any]) -> None:
        """Restores what `get_state` returned."""
        self._record = state


def check(config: Config, task: Task) -> None:
    """Refuses what DQN cannot do."""
    if not task.actions.discrete:
        raise RunError(f"DQN needs Discrete actions, and {config.env} has a Box; try es.py")
    if U.process_count() > 1:
        raise RunError("DQN runs in one process; start it without mpiexec")


def main(run: Run) -> None:
    """Trains, evaluates and exports."""
    config, task, rng = run.config, run.task, run.rng
    agent = Agent(config, task)
    env = ResumableEnvironment(task, rng)
    replay = ReplayBuffer(config.buffer_size, task.observations, config.n_step, config.discount)
    selection = Selection(run, agent)
    epsilon = ramp(1.0, config.final_epsilon, config.exploration_steps)
    learning_rate = ramp(config.learning_rate, config.final_learning_rate, config.decay_steps)

    for _ in run.train(env=env, replay=replay, selection=selection):
        if run.steps == 0:
            U.hard_update("target", "online")

        observation = env.observation
        if rng.random() < epsilon.value(run.steps):
            action = task.actions.first + int(rng.integers(task.actions.size))
        else:
            action = agent.act(observation[None])[0]
        next_observation, reward, terminated, truncated = env.step(action)
        replay.add(observation, action, next_observation, reward, terminated, truncated)
        run.steps += 1
        if terminated or truncated:
            run.log({"episode/return": env.last_return})

        if run.steps >= config.learning_starts and run.steps % config.train_every == 0:
            batches = replay.sample(rng, (config.gradient_steps, config.batch_size))
            (losses,) = agent.learn(*batches, learning_rate.value(run.steps))
            run.require_finite(losses, "the loss")
            if (run.steps - config.learning_starts) % config.log_every < config.train_every:
                scalars = {"train/loss": losses.mean(), "train/epsilon": epsilon.value(run.steps)}
                run.log(scalars, agent.histograms(*(column[-1] for column in batches)))
        if run.steps % config.target_every == 0:
            U.soft_update("target", "online", config.tau)
        if run.steps % config.select_every == 0:
            selection.trial()

    if selection.get_state()["selected_step"] is None:
        U.hard_update("best", "online")
    run.finish(agent.observation, agent.best_action, **selection.get_state())


if __name__ == "__main__":
    sys.exit(launch(main, FLAGS, check, sys.argv[1:]))
