"""Evolution strategies, for Discrete and continuous actions, in one process or over MPI.

python examples/es.py --env=Pendulum-v1 --seed=1
mpiexec -n 2 python examples/es.py --env=Pendulum-v1 --seed=1
"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from harness.backend import Tensor, tf
from harness.environments import Task
from harness.episodes import Purpose, VectorEnvironment
from harness.errors import RunError
from harness.flags import Config, Flags
from harness.launch import launch
from harness.run import Run
from harness.schedules import ramp

import tf_util as U

PRESETS = {
    "CartPole": "--total_steps=400000 --decay_steps=400000 --hidden= --population=32",
    "Pendulum": "--starts=8 --start_steps=125000 --decay_steps=1000000 --population=16",
    "Swimmer": "--starts=6 --start_steps=250000 --decay_steps=500000 --population=16 --hidden=",
}

FLAGS = Flags("es", __doc__, PRESETS)
FLAGS.integer("total_steps", 2_000_000, "Environment steps; the last generation may pass it.", 1)
FLAGS.integer("checkpoint_every", 200_000, "Steps between checkpoints.", 1)
FLAGS.integer("log_every", 50_000, "Steps between logs of the histograms.", 1)
FLAGS.sizes("hidden", [32], "Widths of the hidden ReLU layers; empty for a linear policy.")
FLAGS.integer("population", 32, "Episodes in a generation: an even number, as pairs mirror.", 2)
FLAGS.real("sigma", 0.2, "Standard deviation of the noise on each weight.", 1e-12)
FLAGS.integer("starts", 1, "Random policies to train in turn, before the best goes on alone.", 1)
FLAGS.integer("start_steps", 125_000, "Steps for each of the --starts, if there are several.", 1)
FLAGS.real("learning_rate", 0.1, "Adam's step size at first, and during the --starts.", 1e-12, 10)
FLAGS.real("final_learning_rate", 0.01, "Adam's step size after --decay_steps.", 0, 10)
FLAGS.integer("decay_steps", 2_000_000, "Steps over which the step size changes.", 1)
FLAGS.real("momentum", 0.5, "Adam's beta1.", 0, 0.999)
FLAGS.real("weight_decay", 0.005, "The loss gains this times half the squared weights.", 0)
FLAGS.real("observation_clip", 5.0, "Limit of a normalized observation's magnitude.", 1e-12)

_JUDGED_GENERATIONS = 5


class Normalizer:
    """The running mean and variance of features, in variables, so they go where the policy goes."""

    def __init__(self, size: int, clip: float) -> None:
        def variable(name: str, value: Any) -> Any:
            return tf.get_variable(name, initializer=value, trainable=False, use_resource=True)

        self._clip = clip
        with tf.variable_scope("normalizer"):
            count = variable("count", np.zeros(()))
            self._mean = variable("mean", np.zeros(size))
            self._variance = variable("variance", np.ones(size))

        sums = tf.placeholder(tf.float64, [3, size], "sums")
        total = count + sums[0, 0]
        shift = sums[1] / total
        variance = (count * self._variance + sums[2]) / total - tf.square(shift)
        with tf.control_dependencies([total, shift, variance]):
            updates = [count.assign(total), self._mean.assign_add(shift)]
            updates.append(self._variance.assign(tf.maximum(variance, 0)))
        self.update = U.function([sums], [], updates=updates)

    def sums(self, features: Tensor) -> Tensor:
        """Returns what `update` takes: `[3, size]` sums of 1, d and d², where d = x - mean.

        The sums of several batches add up, so ranks need not exchange their observations.
        """
        offset = tf.cast(features, tf.float64) - self._mean
        return tf.stack([U.sum(x, axis=0) for x in (tf.ones_like(offset), offset, offset * offset)])

    def __call__(self, features: Tensor) -> Tensor:
        """Returns `[batch, size]` features with a mean of 0 and a variance of 1."""
        scale = tf.cast(tf.rsqrt(self._variance + 1e-8), tf.float32)
        normal = (features - tf.cast(self._mean, tf.float32)) * scale
        return tf.clip_by_value(normal, -self._clip, self._clip)


class Policy:
    """The network at the centre of the population, and the optimizer that moves it."""

    def __init__(self, config: Config, task: Task) -> None:
        self.observation = task.observations.placeholder("observation")
        features = task.observations.encode(self.observation)
        self.normalizer = Normalizer(task.observations.size, config.observation_clip)
        self.sums = U.function([self.observation], self.normalizer.sums(features))
        x = self.inputs = self.normalizer(features)
        with tf.variable_scope("policy", use_resource=True, initializer=tf.zeros_initializer()):
            for index, width in enumerate(config.hidden):
                x = tf.nn.relu(U.dense(x, width, f"hidden{index}"))
            self.action = task.actions.decode(U.dense(x, task.actions.size, "output"))

        self.weights = U.scope_vars("policy", trainable_only=True)
        self.get_flat, self._set_flat = U.GetFlat(self.weights), U.SetFromFlat(self.weights)
        sizes = [U.numel(weight) for weight in self.weights]
        gradient = tf.placeholder(tf.float32, [sum(sizes)], "gradient")
        pairs = [
            (tf.reshape(part, weight.shape), weight)
            for part, weight in zip(tf.split(gradient, sizes), self.weights)
        ]
        learning_rate = tf.placeholder(tf.float32, [], "learning_rate")
        step = tf.train.AdamOptimizer(learning_rate, config.momentum).apply_gradients(pairs)
        self.descend = U.function([gradient, learning_rate], [], updates=[step])

        self.variables = tf.global_variables()
        self._forget = U.function([], [], updates=[tf.variables_initializer(self.variables)])

        layers = {r"\1": r"policy/(\w+)/.*"}
        histograms = [
            U.variable_summaries(self.weights, layers),
            U.gradient_summaries(pairs, layers),
        ]
        self.histograms = U.function([gradient], tf.summary.merge(histograms))

    def restart(self, rng: np.random.Generator) -> None:
        """Draws new weights, with outputs near zero, and resets the normalizer and optimizer."""
        self._forget()
        parts = []
        for kernel in self.weights[::2]:
            inputs, outputs = U.var_shape(kernel)
            gain = 0.01 if kernel is self.weights[-2] else 1.0
            parts += [rng.normal(0, gain / np.sqrt(inputs), inputs * outputs), np.zeros(outputs)]
        self._set_flat(np.concatenate(parts))


class Population:
    """Copies of the policy, each with weights of its own, that all act in one batched call."""

    def __init__(self, policy: Policy, task: Task, size: int) -> None:
        def stacked(weight: Any) -> Any:
            # In no collection, so in no checkpoint: a run may resume on another number of ranks.
            zeros = tf.zeros([size, *U.var_shape(weight)])
            return tf.Variable(zeros, trainable=False, collections=[], use_resource=True)

        with tf.name_scope("population"):
            weights = [stacked(weight) for weight in policy.weights]
            x = policy.inputs
            for index, (kernel, bias) in enumerate(zip(weights[::2], weights[1::2])):
                x = tf.nn.relu(x) if index else x
                x = tf.squeeze(tf.matmul(tf.expand_dims(x, 1), kernel), 1) + bias
            self.act = U.function([policy.observation], task.actions.decode(x))
        self._set_flat = U.SetFromFlat(weights)
        self._boundaries = np.cumsum([U.numel(weight) for weight in policy.weights])[:-1]

    def load(self, members: np.ndarray) -> None:
        """Gives each member its row of `[size, weights]`, in the layout of `Policy.get_flat`."""
        blocks = np.split(members, self._boundaries, axis=1)
        self._set_flat(np.concatenate([block.ravel() for block in blocks]))


class Starts:
    """Trains random policies in turn, then goes on with the best, judged by training returns.

    Early luck decides which optimum ES climbs: many a Pendulum learns to spin, and stays there.

    Attributes:
        end: The step at which the best start takes over.
    """

    def __init__(self, run: Run, policy: Policy) -> None:
        self._run, self._policy = run, policy
        self._count = run.config.starts if run.config.starts > 1 else 0
        self.end = self._count * run.config.start_steps
        with tf.variable_scope("best", use_resource=True, initializer=tf.zeros_initializer()):
            self._best = [
                tf.get_variable(v.op.name, v.shape, v.dtype, trainable=False)
                for v in policy.variables
            ]
        self._state: dict[str, Any] = {"finished": 0, "recent": [], "best": None}

    def advance(self, mean_return: float) -> None:
        """Notes a generation's return, and changes the policy if this start has had its steps."""
        state = self._state
        if state["finished"] == self._count:
            return
        state["recent"] = [*state["recent"], mean_return][-_JUDGED_GENERATIONS:]
        if self._run.steps >= (state["finished"] + 1) * self._run.config.start_steps:
            state["finished"] += 1
            self.return_to_best()
            if state["finished"] < self._count:
                self._policy.restart(self._run.rng)

    def return_to_best(self) -> None:
        """Ends the current start, if any, and makes the policy the best one so far."""
        recent, best = self._state["recent"], self._state["best"]
        if recent and (best is None or np.mean(recent) > best):
            self._state["best"] = np.mean(recent).item()
            U.hard_update(self._best, self._policy.variables)
        elif best is not None and (recent or self._state["finished"] < self._count):
            U.hard_update(self._policy.variables, self._best)
        self._state["recent"] = []

    def get_state(self) -> dict[str, Any]:
        """Returns how many starts have finished, the current one's returns, and the best score."""
        return self._state

    def set_state(self, state: dict[str, Any]) -> None:
        """Restores what `get_state` returned."""
        self._state = state


def centred_ranks(returns: np.ndarray) -> np.ndarray:
    """Replaces returns by their ranks, from -0.5 to 0.5. Equal returns share their mean rank."""
    ordered = np.sort(returns)
    ranks = (ordered.searchsorted(returns, "left") + ordered.searchsorted(returns, "right") - 1) / 2
    return ranks / (len(returns) - 1) - 0.5


def estimate_gradient(returns: np.ndarray, noise: np.ndarray, sigma: float) -> np.ndarray:
    """Returns the gradient of the expected rank.

    Args:
        returns: `[pairs, 2]`, of the members at `+sigma * noise` and at `-sigma * noise`.
        noise: `[pairs, weights]`, standard normal.
        sigma: The scale of the noise.
    """
    plus, minus = centred_ranks(returns.ravel()).reshape(-1, 2).T
    # Not a matrix product, whose rounding would depend on the number of BLAS threads.
    return np.einsum("p,pw->w", plus - minus, noise) / (returns.size * sigma)


def sum_over_ranks(array: np.ndarray) -> np.ndarray:
    """Returns the sum of every rank's array."""
    return U.all_gather(array).sum(axis=0)


def check(config: Config, _: Task) -> None:
    """Refuses a population that cannot be split into pairs, with one or more for each rank."""
    least = 2 * U.process_count()
    if config.population % 2 or config.population < least:
        raise RunError(f"--population={config.population} must be even and at least {least}")


def main(run: Run) -> None:
    """Trains, evaluates and exports."""
    config, task, rng = run.config, run.task, run.rng
    pairs = config.population // 2
    mine = np.array_split(np.arange(pairs), U.process_count())[U.process_rank()]
    policy = Policy(config, task)
    population = Population(policy, task, 2 * len(mine))
    envs = VectorEnvironment(task, 2 * len(mine))
    starts = Starts(run, policy)
    learning_rate = ramp(config.learning_rate, config.final_learning_rate, config.decay_steps)

    for _ in run.train(starts=starts):
        is_first = run.steps == 0
        if is_first:
            policy.restart(rng)

        # Every rank draws the same numbers, so neither noise nor weights are ever sent.
        centre = policy.get_flat()
        noise = rng.standard_normal((pairs, centre.size), np.float32)
        seeds = Purpose.TRAINING.seeds(rng, pairs)

        # The two members of a pair get the same start, so their difference is due to the noise.
        offsets = config.sigma * np.stack([noise[mine], -noise[mine]], axis=1)
        population.load(centre + offsets.reshape(-1, centre.size))
        episodes = envs.play(population.act, seeds[mine].repeat(2), keep_observations=True)

        returns = np.zeros((pairs, 2))
        returns[mine] = episodes.returns.reshape(-1, 2)
        returns = sum_over_ranks(returns)
        sums = sum_over_ranks(policy.sums(episodes.observations))
        run.steps += int(sums[0, 0])
        run.require_finite(returns, "a return")
        run.require_finite(sums, "an observation")

        gradient = config.weight_decay * centre - estimate_gradient(returns, noise, config.sigma)
        policy.descend(gradient, learning_rate.value(max(run.steps - starts.end, 0)))
        policy.normalizer.update(sums)

        scalars = {
            "episode/return": returns.mean(),
            "episode/best_return": returns.max(),
            "train/loss": config.weight_decay * np.square(centre).sum() / 2 - returns.mean(),
        }
        with_histograms = is_first or run.passed(config.log_every)
        run.log(scalars, policy.histograms(gradient) if with_histograms else b"")
        starts.advance(float(returns.mean()))

    starts.return_to_best()
    run.finish(policy.observation, policy.action)


if __name__ == "__main__":
    sys.exit(launch(main, FLAGS, check, sys.argv[1:]))
