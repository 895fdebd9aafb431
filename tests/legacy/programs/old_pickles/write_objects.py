"""Pickles gym's and NumPy's objects, or TensorFlow 1.15's, and records what they go on to do.

Usage: python write_objects.py (gym | numpy | tensorflow) FILE
"""

import pickle
import random
import sys
import tempfile

import numpy as np

TASKS = "Acrobot-v1 CartPole-v0 FrozenLake-v0 MountainCar-v0 MountainCarContinuous-v0 Pendulum-v0"


def make_spaces(has_ranges):
    from gym import spaces

    return [
        spaces.Discrete(3),
        spaces.Box(np.array([-1.0, 0.0]), np.array([1.0, 2.0])),
        spaces.MultiDiscrete([[0, 2], [-1, 3]] if has_ranges else [2, 3]),
        spaces.MultiBinary(3),
        spaces.Tuple([spaces.Discrete(2), spaces.Discrete(4)]),
        spaces.Dict({"b": spaces.Discrete(2), "a": spaces.Discrete(4)}),
    ]


def play(env):
    """Three more steps, and the start of the next episode, which depends on the generator."""
    action = np.array([0.5]) if hasattr(env.action_space, "low") else 1
    steps = [env.step(action)[0] for _ in range(3)]
    return np.array([*steps, env.reset()], float).tolist()


def draw(generator):
    return [generator.uniform(0, 1), getattr(generator, "normal", generator.uniform)(0, 1)]


def gym_objects():
    import gym

    release = tuple(int(part) for part in gym.__version__.split("."))
    made, samples = make_spaces(release < (0, 9, 6)), None
    if release >= (0, 15):
        for space in made[:4]:
            space.seed(1)
    data = pickle.dumps(made, 3)
    if release >= (0, 15):
        samples = [np.array(space.sample()).tolist() for space in made[:4]]
    saved = {"spaces": (data, release < (0, 9, 6), samples)}
    for task in TASKS.split():
        env = gym.make(task)
        env.seed(1)
        env.reset()
        play(env)
        saved[task] = pickle.dumps(env, 3), play(env)
    return saved


def numpy_objects():
    generators = {"RandomState": np.random.RandomState(1), "Random": random.Random(1)}
    for name in ("MT19937", "PCG64", "Philox", "SFC64"):
        if hasattr(np.random, name):
            generators[name] = np.random.Generator(getattr(np.random, name)(1))
    saved = {}
    for name, generator in generators.items():
        draw(generator)  # A RandomState now holds a spare normal value.
        saved[name] = pickle.dumps(generator, 3), draw(generator)
    if hasattr(np.random, "SeedSequence"):
        sequence = np.random.SeedSequence(1)
        saved["SeedSequence"] = pickle.dumps(sequence, 3), sequence.generate_state(2).tolist()
    return saved


def tensorflow_objects():
    import cloudpickle
    import gym
    import tensorflow as tf
    import tensorflow.contrib.layers as layers
    from baselines import deepq
    from stable_baselines import PPO2
    from stable_baselines.common.policies import MlpPolicy
    from stable_baselines.common.vec_env import DummyVecEnv, VecNormalize

    def q_function(x, actions, scope, reuse=False):
        with tf.variable_scope(scope, reuse=reuse):
            for size in (4, actions):
                x = layers.fully_connected(x, size, activation_fn=tf.nn.tanh)
            return x * np.float(2)

    class Policy(MlpPolicy):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, net_arch=[4], act_fun=tf.nn.relu, **kwargs)

    def contents(save):
        with tempfile.NamedTemporaryFile(suffix=".pkl") as file:
            save(file.name)
            return file.read()

    probes = np.random.RandomState(0).normal(size=(20, 4))
    env = VecNormalize(DummyVecEnv([lambda: gym.make("CartPole-v1")]))
    model = PPO2(Policy, env, n_steps=16, learning_rate=lambda left: 1e-3 * left, seed=0).learn(32)
    saved = {
        "probes": probes.tolist(),
        "ppo2": (contents(model.save), model.action_probability(probes).tolist()),
        "VecNormalize": (contents(env.save), env.normalize_obs(probes).tolist()),
    }
    act = deepq.learn(gym.make("CartPole-v0"), q_function, max_timesteps=20)
    saved["deepq"] = contents(act.save), act(probes, stochastic=False).tolist()
    members = [tf.nn.relu, tf.tanh, tf.float32, tf.train.AdamOptimizer, tf.layers.dense]
    members += [layers.layer_norm, tf.nn.rnn_cell.LSTMCell, tf.keras.layers.Dense]
    saved["names"] = cloudpickle.dumps((members, tf, tf.nn, tf.contrib.slim))
    return saved


if __name__ == "__main__":
    objects = globals()[sys.argv[1] + "_objects"]()
    with open(sys.argv[2], "wb") as output:
        pickle.dump(objects, output, 3)
