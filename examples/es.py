"""Evolution strategies, for discrete and continuous actions, in one process or over MPI.

python -m tf_util.examples.es --env=Pendulum-v1 --seed=1
mpiexec -n 2 python -m tf_util.examples.es --env=Pendulum-v1 --seed=1
"""

from __future__ import annotations

from typing import Any, Mapping, Sequence

import numpy as np
from absl import app, flags

import tf_util as U
import tf_util.experiments as X
from tf_util.experiments import tf  # tensorflow.compat.v1, loaded once the flags are parsed.

PRESETS = {
    "CartPole": """--total_steps=400000 --decay_steps=400000 --hidden= --population=32
        --select_every=50000""",
    "Pendulum": "--starts=8 --start_steps=125000 --decay_steps=1000000 --population=16",
    "Swimmer": """--starts=6 --start_steps=250000 --decay_steps=500000 --population=16 --hidden=
        --select_episodes=3""",
    "Hopper": """--total_steps=7000000 --update=ars --hidden= --population=16 --top_pairs=4
        --sigma=0.025 --learning_rate=0.01 --final_learning_rate=0.01 --weight_decay=0 --nosquash
        --alive_bonus=1 --observation_clip=10 --select_episodes=5""",
}

FLAGS = flags.FLAGS
X.define_run_flags(total_steps=2_000_000, checkpoint_every=200_000, log_every=50_000)
X.define_sizes("hidden", [32], "Widths of the hidden ReLU layers; empty for a linear policy.")
flags.DEFINE_bool("squash", True, "Bring Box actions into their bounds by tanh, not by clipping.")
flags.DEFINE_float("observation_clip", 5.0, "Limit of a normalized observation.", 1e-12)
flags.DEFINE_integer("population", 32, "Episodes in a generation; even, as pairs mirror.", 2)
flags.DEFINE_float("sigma", 0.2, "Standard deviation of the noise on each weight.", 1e-12)
flags.DEFINE_bool("align_pairs", True, "Start a pair alike in array environments too.")
flags.DEFINE_float("alive_bonus", 0.0, "A reward for each step, to leave out in training.")
flags.DEFINE_enum("update", "ranks", ["ranks", "ars"], "Centred ranks and Adam, or ARS's rule.")
flags.DEFINE_integer("top_pairs", 4, "The best pairs that --update=ars learns from.", 1)
flags.DEFINE_integer("starts", 1, "Random policies to train in turn; the best goes on.", 1)
flags.DEFINE_integer("start_steps", 125_000, "Steps for each of several --starts.", 1)
flags.DEFINE_float("learning_rate", 0.1, "Step size at first, and in the --starts.", 1e-12, 10)
flags.DEFINE_float("final_learning_rate", 0.01, "Step size after --decay_steps.", 0, 10)
flags.DEFINE_integer("decay_steps", 2_000_000, "Steps over which the step size changes.", 1)
flags.DEFINE_float("momentum", 0.5, "Adam's beta1.", 0, 0.999)
flags.DEFINE_float("weight_decay", 0.005, "The loss gains this times half the squared weights.", 0)
flags.DEFINE_integer("select_every", 100_000, "Steps between trials of the policy itself.", 1)
flags.DEFINE_integer("select_episodes", 20, "Episodes in a trial; 0 keeps the last.", 0, 10_000)

JUDGED_GENERATIONS = 5


class Policy:
    """The graph: `network` is the centre of the population, and `optimizer` moves it."""

    def __init__(self, task: X.Task) -> None:
        space = task.observations
        self.observation = U.get_placeholder("observation", space.dtype, [None, *space.shape])
        self.normalizer = X.Normalizer(space.size, FLAGS.observation_clip)
        with X.block("normalizer"):
            features = space.encode(self.observation)
        self.sums = U.function([self.observation], self.normalizer.sums(features))
        x = self.inputs = self.normalizer(features)
        with X.block("network"):
            for index, width in enumerate(FLAGS.hidden):
                x = tf.nn.relu(U.dense(x, width, f"hidden{index}"))
            self.action = task.actions.decode(U.dense(x, task.actions.size, "output"), FLAGS.squash)
        self.act = U.function([self.observation], self.action)
        self.weights = U.scope_vars("network", trainable_only=True)
        self.get_flat, self._set_flat = U.GetFlat(self.weights), U.SetFromFlat(self.weights)

        # The loss is a penalty less the return, whose gradient only the population can estimate.
        sizes = [U.numel(weight) for weight in self.weights]
        with X.block("loss"):
            estimate = tf.placeholder(tf.float32, [sum(sizes)], "return_gradient")
            penalty = FLAGS.weight_decay * tf.add_n([tf.nn.l2_loss(w) for w in self.weights])
            gradient = U.flatgrad(penalty, self.weights) - estimate
            statistics = [penalty, tf.norm(gradient)]
        with X.block("optimizer"), tf.control_dependencies(statistics):
            rate = tf.placeholder(tf.float32, [], "learning_rate")
            parts = zip(tf.split(gradient, sizes), self.weights)
            pairs = [(tf.reshape(part, weight.shape), weight) for part, weight in parts]
            if FLAGS.update == "ars":
                self.update = tf.train.GradientDescentOptimizer(rate).apply_gradients(pairs)
            else:
                self.update = tf.train.AdamOptimizer(rate, FLAGS.momentum).apply_gradients(pairs)
        self.descend = U.function([estimate, rate], statistics, updates=self.update)

        self.variables = tf.global_variables()
        self._forget = U.function([], [], updates=tf.variables_initializer(self.variables))
        layers = {r"\1": r"network/(\w+)/.*"}
        histograms = [
            U.variable_summaries(self.weights, layers),
            U.gradient_summaries(pairs, layers),
        ]
        self.histograms = U.function([estimate], tf.summary.merge(histograms))

    def restart(self, rng: np.random.Generator) -> None:
        """Draws new weights, with outputs near zero, and resets the normalizer and optimizer."""
        self._forget()
        parts = []
        for kernel in self.weights[::2]:
            inputs, outputs = U.var_shape(kernel)
            gain = 0.01 if kernel is self.weights[-2] else 1.0
            parts += [rng.normal(0, gain / np.sqrt(inputs), inputs * outputs), np.zeros(outputs)]
        self._set_flat(np.concatenate(parts).astype(np.float32))


class Population:
    """Copies of the policy, each with weights of its own, that all act in one batched call."""

    def __init__(self, policy: Policy, task: X.Task, size: int) -> None:
        def stacked(weight: Any) -> Any:
            # In no collection, so in no checkpoint: a run may resume on another number of ranks.
            zeros = tf.zeros([size, *U.var_shape(weight)])
            return tf.Variable(zeros, trainable=False, collections=[], use_resource=True)

        with X.block("population"):
            weights = [stacked(weight) for weight in policy.weights]
            x = policy.inputs
            for index, (kernel, bias) in enumerate(zip(weights[::2], weights[1::2])):
                x = tf.nn.relu(x) if index else x
                x = tf.squeeze(tf.matmul(tf.expand_dims(x, 1), kernel), 1) + bias
            self.action = task.actions.decode(x, FLAGS.squash)
        self.act = U.function([policy.observation], self.action)
        self._set_flat = U.SetFromFlat(weights)
        self._boundaries = np.cumsum([U.numel(weight) for weight in policy.weights])[:-1]

    def load(self, members: np.ndarray) -> None:
        """Gives each member its row of `[size, weights]`, in the layout of `Policy.get_flat`."""
        blocks = np.split(members, self._boundaries, axis=1)
        self._set_flat(np.concatenate([block.ravel() for block in blocks]))


class Starts:
    """Trains random policies in turn, then goes on with the best, judged by training returns.

    Early luck decides which optimum ES climbs: many a Pendulum learns to spin, and stays there.
    """

    def __init__(self, run: X.Run, policy: Policy) -> None:
        self._run, self._policy = run, policy
        self._count = FLAGS.starts if FLAGS.starts > 1 else 0
        self._best = X.Snapshot(policy.variables, "best_start")
        self._state: dict[str, Any] = {"finished": 0, "recent": [], "best": None}
        self.end = self._count * FLAGS.start_steps  # The step at which the best start takes over.

    def advance(self, mean_return: float) -> None:
        """Notes a generation's return, and changes the policy if this start has had its steps."""
        state = self._state
        if state["finished"] == self._count:
            return
        state["recent"] = [*state["recent"], mean_return][-JUDGED_GENERATIONS:]
        if self._run.steps >= (state["finished"] + 1) * FLAGS.start_steps:
            state["finished"] += 1
            self.return_to_best()
            if state["finished"] < self._count:
                self._policy.restart(self._run.rng)

    def return_to_best(self) -> None:
        """Ends the current start, if any, and makes the policy the best one so far."""
        recent, best = self._state["recent"], self._state["best"]
        if recent and (best is None or np.mean(recent) > best):
            self._state["best"] = np.mean(recent).item()
            self._best.save()
        elif best is not None and (recent or self._state["finished"] < self._count):
            self._best.restore()
        self._state["recent"] = []

    def get_state(self) -> dict[str, Any]:
        """Returns how many starts have finished, the current one's returns, and the best score."""
        return self._state

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Restores what `get_state` returned."""
        self._state = dict(state)


def centred_ranks(returns: np.ndarray) -> np.ndarray:
    """Replaces returns by their ranks, from -0.5 to 0.5. Equal returns share their mean rank."""
    ordered = np.sort(returns)
    ranks = (ordered.searchsorted(returns, "left") + ordered.searchsorted(returns, "right") - 1) / 2
    return ranks / (len(returns) - 1) - 0.5


def estimate_gradient(returns: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Returns the way uphill from `[pairs, 2]` returns at `±sigma * noise`, `[pairs, weights]`."""
    if FLAGS.update == "ars":  # Mania et al., 2018.
        best = np.argsort(-returns.max(axis=1), kind="stable")[: FLAGS.top_pairs]
        (plus, minus), noise = returns[best].T, noise[best]
        scale = len(best) * (returns[best].std() or 1.0)
    else:  # Salimans et al., 2017.
        plus, minus = centred_ranks(returns.ravel()).reshape(-1, 2).T
        scale = returns.size * FLAGS.sigma
    # Not a matrix product, whose rounding would depend on the number of BLAS threads.
    return (np.einsum("p,pw->w", plus - minus, noise) / scale).astype(np.float32)


def train(run: X.Run) -> None:
    """Builds the policy, trains it, and evaluates the best that it had."""
    task, rng, pairs = run.task, run.rng, FLAGS.population // 2
    mine = np.array_split(np.arange(pairs), U.process_count())[U.process_rank()]
    policy = Policy(task)
    population = Population(policy, task, 2 * len(mine))
    envs = X.VectorEnvironment(task, pairs=FLAGS.align_pairs)
    starts = Starts(run, policy)
    delivered = [*policy.weights, *policy.normalizer.variables]
    selection = X.Selection(run, policy.act, delivered, FLAGS.select_episodes, "policy/return")
    learning_rate = X.ramp(FLAGS.learning_rate, FLAGS.final_learning_rate, FLAGS.decay_steps)
    U.initialize()
    policy.restart(rng)
    # With --resume or --eval_only, this restores the variables and these parts.
    run.start(starts=starts, selection=selection)
    run.log_graph(population.action, policy.action, policy.update)

    sums = np.zeros((3, task.observations.size))
    while run.keep_training():
        is_first = run.steps == 0
        # Every rank draws the same numbers, so neither noise nor weights are ever sent.
        centre = policy.get_flat()
        noise = rng.standard_normal((pairs, centre.size), np.float32)
        seeds = X.Purpose.TRAINING.seeds(rng, pairs)

        # The two members of a pair get the same start, so their difference is due to the noise.
        offsets = FLAGS.sigma * np.stack([noise[mine], -noise[mine]], axis=1)
        population.load(centre + offsets.reshape(-1, centre.size))
        sums[:] = 0
        episodes = envs.play(
            population.act,
            seeds[mine].repeat(2),
            lambda seen: np.add(sums, policy.sums(seen), sums),
        )
        played = np.zeros((2, pairs, 2))
        played[:, mine] = np.reshape([episodes.returns, episodes.lengths], (2, -1, 2))
        returns, lengths = U.all_gather(played).sum(axis=0)
        run.steps += int(lengths.sum())

        estimate = estimate_gradient(returns - FLAGS.alive_bonus * lengths, noise)
        histograms = policy.histograms(estimate) if is_first or run.passed(FLAGS.log_every) else b""
        rate = learning_rate.value(max(run.steps - starts.end, 0))
        penalty, gradient_norm = policy.descend(estimate, rate)
        run.require_finite(gradient_norm, "the gradient")
        policy.normalizer.update(U.all_gather(sums).sum(axis=0))
        scalars = {
            "episode/return": returns.mean(),
            "episode/best_return": returns.max(),
            "episode/length": lengths.mean(),
            "train/loss": penalty - returns.mean(),
            "train/gradient_norm": gradient_norm,
            "train/learning_rate": rate,
        }
        run.log(scalars, histograms)

        # The noisy members can score far above or below the policy that they surround.
        if run.passed(FLAGS.select_every):
            selection.trial()
        starts.advance(float(returns.mean()))
        if run.passed(FLAGS.checkpoint_every):
            run.save()

    starts.return_to_best()
    selection.trial()
    run.finish(policy.observation, policy.action, selection)


def main(_: Sequence[str]) -> None:
    """Trains in a new graph and a seeded session."""
    with X.start_run("es") as run:
        least = 2 * U.process_count()
        if FLAGS.population % 2 or FLAGS.population < least:
            raise X.RunError(f"--population={FLAGS.population} must be even and at least {least}")
        with tf.Graph().as_default(), U.make_session(FLAGS.seed):
            train(run)


if __name__ == "__main__":
    app.run(main, flags_parser=X.flags_parser("es", PRESETS))
