"""DQN for Discrete actions: double Q, n-step or lambda-returns, dueling and prioritized replay.

python -m tf_util.examples.dqn --env=Acrobot-v1 --seed=1
"""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np
from absl import app, flags

import tf_util as U
import tf_util.experiments as X
from tf_util.experiments import tf  # tensorflow.compat.v1, loaded once the flags are parsed.

Tensor = Any

ATARI = """--total_steps=10000000 --hidden=512 --clip_rewards --n_step=3 --batch_size=32
    --learning_rate=1e-4 --final_learning_rate=1e-4 --learning_starts=10000 --train_every=4
    --gradient_steps=1 --target_every=1000 --exploration_steps=1000000 --final_epsilon=0.01
    --select_every=250000 --select_episodes=5 --eval_episodes=10 --checkpoint_every=100000"""
PRESETS = {
    "CartPole": """--total_steps=50000 --decay_steps=50000 --final_learning_rate=2e-5
        --discount=0.995 --huber_delta=5 --select_every=5000""",
    "Acrobot": "--n_step=3 --learning_rate=1e-3 --final_learning_rate=5e-5 --select_every=5000",
    "MountainCar": "--total_steps=120000 --rescale --select_every=5000",
    "LunarLander": """--hidden=128,128 --dueling --n_step=3 --discount=0.995 --target_every=128
        --learning_rate=1e-3 --final_learning_rate=1e-4 --exploration_steps=40000
        --final_epsilon=0.02 --select_every=5000 --select_episodes=10""",
    "*MinAtar/*": """--total_steps=500000 --hidden=128 --n_step=3 --batch_size=32
        --learning_rate=5e-4 --final_learning_rate=1e-4 --decay_steps=500000 --learning_starts=5000
        --gradient_steps=16 --target_every=1000 --exploration_steps=100000 --final_epsilon=0.05
        --select_every=25000 --fallback_time_limit=10000 --checkpoint_every=50000""",
    "*ALE/*": ATARI,
    "*NoFrameskip": ATARI,
}

FLAGS = flags.FLAGS
X.define_run_flags(total_steps=100_000, checkpoint_every=10_000, log_every=1000)
X.define_sizes("hidden", [64, 64], "Widths of the ReLU layers, after any convolutions.")
flags.DEFINE_bool("dueling", False, "Split Q into a value and advantages.")
flags.DEFINE_bool("rescale", False, "Map the bounds of Box observations to -1 and 1.")
flags.DEFINE_bool("clip_rewards", False, "Train on rewards clipped to -1 and 1.")
flags.DEFINE_float("learning_rate", 2e-3, "Adam's step size at the start.", 1e-12, 1)
flags.DEFINE_float("final_learning_rate", 2e-4, "Adam's step size after --decay_steps.", 0, 1)
flags.DEFINE_integer("decay_steps", 100_000, "Steps over which the step size changes.", 1)
flags.DEFINE_float("discount", 0.99, "Discount of each step's reward.", 0, 1)
flags.DEFINE_integer("n_step", 5, "Rewards in a target before it bootstraps.", 1, 1000)
flags.DEFINE_float("td_lambda", None, "Train on lambda-returns, in place of --n_step.", 0, 1)
flags.DEFINE_bool("double_q", True, "Let the online network choose the target's action.")
flags.DEFINE_float("huber_delta", 1.0, "Error at which the loss turns linear.", 1e-12)
flags.DEFINE_float("max_grad_norm", 10.0, "Global norm to which gradients are clipped.", 1e-12)
flags.DEFINE_integer("buffer_size", 100_000, "Steps that the replay buffer holds.", 1)
flags.DEFINE_bool("prioritized", False, "Replay steps with a large TD error more often.")
flags.DEFINE_float("priority_exponent", 0.6, "How strongly --prioritized prefers them.", 0, 1)
flags.DEFINE_float("importance_exponent", 0.4, "Its correction; 1 after --decay_steps.", 0, 1)
flags.DEFINE_integer("batch_size", 128, "Transitions in one update.", 1)
flags.DEFINE_integer("learning_starts", 1000, "Steps before the first update.", 0)
flags.DEFINE_integer("train_every", 64, "Steps between bursts of updates.", 1)
flags.DEFINE_integer("gradient_steps", 32, "Updates in one burst.", 1)
flags.DEFINE_integer("target_every", 256, "Steps between copies to the target network.", 1)
flags.DEFINE_float("tau", 1.0, "Share of the online network in a copy; 1 is all.", 1e-12, 1)
flags.DEFINE_integer("exploration_steps", 10_000, "Steps over which epsilon falls from 1.", 1)
flags.DEFINE_float("final_epsilon", 0.04, "Share of random actions after that.", 0, 1)
flags.DEFINE_integer("select_every", 2500, "Steps between trials of the greedy policy.", 1)
flags.DEFINE_integer("select_episodes", 30, "Episodes in a trial; 0 keeps the last.", 0, 10_000)
flags.DEFINE_bool("select_budget", True, "Let trials play no more steps than training does.")
flags.DEFINE_bool("xla", True, "Compile the updates with XLA, unless images are large.")


def convolutions(image: Tensor, index: int) -> Tensor:
    """The three layers of Mnih et al. (2015), or for a small image MinAtar's one."""
    name = f"part{index}_conv" if index else "conv"
    height, width, channels = image.shape.as_list()[1:]
    if min(height, width) >= X.LARGE_IMAGE:
        for depth, (filters, size, stride) in enumerate([(32, 8, 4), (64, 4, 2), (64, 3, 1)]):
            image = U.conv2d(image, filters, f"{name}{depth}", [size] * 2, [stride] * 2, "VALID")
            image = tf.nn.relu(image)
        return U.flattenallbut0(image)
    # 16 filters of 3 by 3, as a product of patches, which XLA runs far quicker than a convolution.
    pixels = np.arange(height * width).reshape(height, width)
    patch_pixels = np.add.outer(pixels[:-2, :-2], pixels[:3, :3]).ravel()
    patches = tf.gather(tf.reshape(image, [-1, pixels.size, channels]), patch_pixels, axis=1)
    outputs = U.dense(tf.reshape(patches, [-1, 9 * channels]), 16, f"{name}0")
    return tf.reshape(tf.nn.relu(outputs), [-1, (height - 2) * (width - 2) * 16])


class Agent:
    """The graph: `network` learns, `target` trails it, and `optimizer` descends `loss`."""

    def __init__(self, task: X.Task) -> None:
        self._task, space = task, task.observations
        self.observation = U.get_placeholder("observation", space.dtype, [None, *space.shape])
        q_values = self._q_values(self.observation, "network")
        with X.block("network"):
            self.action = task.actions.decode(q_values)
        self.act = U.function([self.observation], self.action)
        self.weights = U.scope_vars("network", trainable_only=True)

        with X.block("replay"):
            batch = X.Transitions(
                self.observation,
                tf.placeholder(tf.int64, [None], "action"),
                tf.placeholder(tf.float32, [None], "reward"),
                tf.placeholder(tf.float32, [None], "discount"),
                tf.placeholder(space.dtype, [None, *space.shape], "next_observation"),
                tf.placeholder(tf.float32, [None], "weight"),
            )
        with X.block("optimizer"):
            learning_rate = tf.placeholder(tf.float32, [], "learning_rate")
        self._optimizer = tf.train.AdamOptimizer(learning_rate)
        builds = []

        def update(*tensors: Tensor) -> tuple[list[Tensor], Any]:
            builds.append(self._update(X.Transitions(*tensors)))
            return builds[-1][:2]

        # On a CPU, XLA's convolutions are many times slower than TensorFlow's own.
        self._xla = FLAGS.xla and not space.has_large_images
        # A whole burst of updates is one call. The first build is outside its loop, for the logs.
        self._learn = U.repeat_updates(batch, update, [learning_rate], xla=self._xla)
        _, self.update, gradients, scalars = builds[0]
        self.lambda_returns = None if FLAGS.td_lambda is None else self._lambda_returns()
        self.copy = U.function([], [], U.create_copy_op("network", "target", FLAGS.tau))

        layers = {r"\1": r"network/(\w+)/.*"}
        histograms = [
            U.variable_summaries(self.weights, layers),
            U.gradient_summaries(zip(gradients, self.weights), layers),
        ]
        self.logs = U.function(batch, [scalars, tf.summary.merge(histograms)])

    def learn(self, batches: X.Transitions, learning_rate: float) -> list[np.ndarray]:
        """Takes `[updates, batch]` transitions. Returns each update's loss and TD errors."""
        try:
            return self._learn(*batches, learning_rate)
        except tf.errors.OpError as error:
            if not self._xla:
                raise
            cause = " ".join(error.message.split())[:500]
            raise X.RunError(f"XLA failed; run again with --noxla --resume ({cause})") from error

    def _q_values(self, observation: Tensor, network: str) -> Tensor:
        with X.block(network):
            x = self._task.observations.encode(observation, FLAGS.rescale, convolutions)
            for index, width in enumerate(FLAGS.hidden):
                x = tf.nn.relu(U.dense(x, width, f"hidden{index}"))
            output = U.dense(x, self._task.actions.size, "output")
            if not FLAGS.dueling:
                return output
            return U.dense(x, 1, "value") + output - U.mean(output, axis=1, keepdims=True)

    def _value(self, observation: Tensor) -> Tensor:
        """What targets bootstrap from: the target network's Q of the best action."""
        q_values = self._q_values(observation, "target")
        chooser = self._q_values(observation, "network") if FLAGS.double_q else None
        with X.block("loss"):
            if chooser is None:
                return U.max(q_values, axis=1)
            best = tf.one_hot(tf.argmax(chooser, axis=1), self._task.actions.size)
            return U.sum(q_values * best, axis=1)

    def _update(self, batch: X.Transitions) -> tuple[list[Tensor], Any, list[Tensor], Any]:
        """Builds one update. Returns its outputs, its op, its gradients and scalars to log."""
        q_values = self._q_values(batch.observation, "network")
        # A lambda-return has bootstrapped already.
        next_value = self._value(batch.next_observation) if FLAGS.td_lambda is None else 0.0
        with X.block("loss"):
            taken = tf.one_hot(batch.action - self._task.actions.first, self._task.actions.size)
            q_value = U.sum(q_values * taken, axis=1)
            error = q_value - tf.stop_gradient(batch.reward + batch.discount * next_value)
            loss = U.mean(batch.weight * U.huber_loss(error, FLAGS.huber_delta))
        with X.block("optimizer"):
            gradients = tf.gradients(loss, self.weights)
            clipped, norm = tf.clip_by_global_norm(gradients, FLAGS.max_grad_norm)
            op = self._optimizer.apply_gradients(zip(clipped, self.weights))
        scalars = {"train/q_value": U.mean(q_value), "train/td_error": U.mean(tf.abs(error))}
        return [loss, error], op, gradients, {**scalars, "train/gradient_norm": norm}

    def _lambda_returns(self) -> Any:
        """Builds Peng's Q(lambda) for `[blocks, time]` steps, as GAE plus the value."""
        space = self._task.observations
        reward = tf.placeholder(tf.float32, [None, None])
        next_observation = tf.placeholder(space.dtype, [None, None, *space.shape])
        terminated, truncated = (tf.placeholder(tf.bool, [None, None]) for _ in range(2))
        next_value = self._value(tf.reshape(next_observation, [-1, *space.shape]))
        next_value = tf.reshape(next_value, tf.shape(reward))
        # The value of the first step of a block or an episode cancels, so any number will do.
        value = tf.pad(next_value[:, :-1], [[0, 0], [1, 0]])
        advantage = U.generalized_advantage(
            reward, value, next_value, terminated, truncated, FLAGS.discount, FLAGS.td_lambda
        )
        return U.function([reward, next_observation, terminated, truncated], advantage + value)


class Learner:
    """The replay buffer, and the bursts of updates that are drawn from it."""

    def __init__(self, run: X.Run, agent: Agent) -> None:
        self._run, self._agent, space = run, agent, run.task.observations
        exponent = FLAGS.priority_exponent if FLAGS.prioritized else 0
        capacity = 1 if FLAGS.eval_only else FLAGS.buffer_size
        try:
            self.replay = X.ReplayBuffer(
                capacity, space.shape, space.storage_dtype, space.frame_stack, exponent
            )
        except MemoryError as error:
            raise X.RunError(f"{error}; lower --buffer_size") from error
        self.cache = None
        if agent.lambda_returns is not None:
            bursts = max(1, FLAGS.target_every // FLAGS.train_every)
            size = bursts * FLAGS.gradient_steps * FLAGS.batch_size
            self.cache = X.ReturnCache(self.replay, agent.lambda_returns, size, FLAGS.target_every)
        self._learning_rate = X.ramp(
            FLAGS.learning_rate, FLAGS.final_learning_rate, FLAGS.decay_steps
        )
        self._importance = X.ramp(FLAGS.importance_exponent, 1.0, FLAGS.decay_steps)

    def burst(self, epsilon: float) -> None:
        """Samples, learns and, every `--log_every` steps, logs."""
        run, shape = self._run, (FLAGS.gradient_steps, FLAGS.batch_size)
        rate, beta = self._learning_rate.value(run.steps), self._importance.value(run.steps)
        if self.cache is None:
            steps, batches = self.replay.sample(run.rng, shape, FLAGS.n_step, FLAGS.discount, beta)
        else:
            steps, batches = self.cache.sample(run.rng, shape, beta)
        losses, errors = self._agent.learn(batches, rate)
        run.require_finite(losses, "the loss")
        self.replay.update_priorities(steps, errors)
        if (run.steps - FLAGS.learning_starts) % FLAGS.log_every < FLAGS.train_every:
            scalars, histograms = self._agent.logs(*(column[-1] for column in batches))
            scalars.update({"train/epsilon": epsilon, "train/learning_rate": rate})
            run.log({**scalars, "train/loss": losses.mean()}, histograms)


def train(run: X.Run) -> None:
    """Builds the agent, trains it, and evaluates the best policy that it had."""
    task, rng = run.task, run.rng
    agent = Agent(task)
    learner = Learner(run, agent)
    env = X.ResumableEnvironment(task, rng)
    selection = X.Selection(
        run, agent.act, agent.weights, FLAGS.select_episodes, budget=FLAGS.select_budget
    )
    epsilon = X.ramp(1.0, FLAGS.final_epsilon, FLAGS.exploration_steps)
    U.initialize()
    U.hard_update("target", "network")
    experience = {"env": env, "replay": learner.replay, "cache": learner.cache}
    # With --resume or --eval_only, this restores the variables and these parts.
    run.start(selection=selection, **({} if FLAGS.eval_only else experience))
    run.log_graph(agent.action, agent.update)

    target_is_stale = True
    while run.keep_training():
        observation = env.observation
        if rng.random() < epsilon.value(run.steps):
            action = task.actions.first + int(rng.integers(task.actions.size))
        else:
            action = agent.act(observation[None])[0]
        next_observation, reward, terminated, truncated = env.step(action)
        if FLAGS.clip_rewards:
            reward = min(max(reward, -1.0), 1.0)
        learner.replay.add(observation, action, next_observation, reward, terminated, truncated)
        run.steps += 1
        if terminated or truncated:
            run.log({"episode/return": env.last_return, "episode/length": env.last_length})

        if run.passed(FLAGS.train_every) and run.steps >= FLAGS.learning_starts:
            learner.burst(epsilon.value(run.steps))
            target_is_stale = True
        if target_is_stale and run.passed(FLAGS.target_every):
            agent.copy()
            target_is_stale = FLAGS.tau < 1
        if run.passed(FLAGS.select_every):
            selection.trial()
        if run.passed(FLAGS.checkpoint_every):
            run.save()

    run.finish(agent.observation, agent.action, selection)


def main(_: Sequence[str]) -> None:
    """Trains in a new graph and a seeded session."""
    with X.start_run("dqn") as run:
        if run.task.actions.kind != "Discrete":
            kind = run.task.actions.kind
            raise X.RunError(f"DQN needs Discrete actions, and {FLAGS.env} has a {kind}; try es.py")
        if U.process_count() > 1:
            raise X.RunError("DQN runs in one process; start it without mpiexec")
        with tf.Graph().as_default(), U.make_session(FLAGS.seed):
            train(run)


if __name__ == "__main__":
    app.run(main, flags_parser=X.flags_parser("dqn", PRESETS))
