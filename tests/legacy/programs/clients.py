"""Trains, saves, loads and acts with published packages, as a program for TensorFlow 1.x would.

`python clients.py NAME...` runs each in the working folder, and prints a line of JSON for it.
"""

import json
import os
import sys
import traceback

import gym
import numpy as np
import tensorflow as tf

CLIENTS = {}
OBSERVATIONS = np.random.RandomState(0).uniform(-1, 1, (32, 4)).astype(np.float32)


def client(function):
    CLIENTS[function.__name__] = function
    return function


def make(env_id):
    env = gym.make(env_id)
    env.seed(0)
    return env


class Picture(gym.ObservationWrapper):
    """CartPole as the smallest image that the Atari network takes."""

    def __init__(self):
        super().__init__(make("CartPole-v0"))
        self.observation_space = gym.spaces.Box(0, 255, (36, 36, 4), np.uint8)

    def observation(self, observation):
        return np.tile(np.clip(128 + 50 * observation, 0, 255), (36, 36, 1)).astype(np.uint8)


class Weights:
    """Notes the trainable variables at an environment's first step and at its later ones."""

    def __init__(self, env):
        self.first = self.last = None
        step = env.step

        def noting_step(action):
            sess = tf.get_default_session()
            self.last = np.concatenate([x.ravel() for x in sess.run(tf.trainable_variables())])
            self.first = self.last if self.first is None else self.first
            return step(action)

        env.step = noting_step

    def check(self):
        assert np.isfinite(self.last).all()
        assert (self.first != self.last).any()


def mean_return(env_id, policy, episodes=20):
    env, total = make(env_id), 0.0
    for _ in range(episodes):
        observation, done = env.reset(), False
        while not done:
            observation, reward, done, _ = env.step(policy(observation))
            total += reward
    return total / episodes


def mlp_policy(name, ob_space, ac_space):
    from baselines.ppo1.mlp_policy import MlpPolicy

    return MlpPolicy(name, ob_space, ac_space, hid_size=16, num_hid_layers=1)


@client
def baselines_deepq():
    from baselines import deepq

    env = make("CartPole-v0")
    weights = Weights(env)
    model = deepq.models.mlp([16], layer_norm=True)
    act = deepq.learn(env, model, max_timesteps=150, learning_starts=50, prioritized_replay=True)
    weights.check()
    actions = act(OBSERVATIONS, stochastic=False)
    act.save("deepq.pkl")
    with tf.Graph().as_default():
        loaded = deepq.load("deepq.pkl")
        assert np.array_equal(loaded(OBSERVATIONS, stochastic=False), actions)
        tf.get_default_session().__exit__(None, None, None)
    tf.get_default_session().__exit__(None, None, None)


@client
def baselines_ppo1():
    from baselines.common import tf_util
    from baselines.ppo1 import pposgd_simple

    env = make("Pendulum-v0")
    weights = Weights(env)
    with tf_util.single_threaded_session():
        pposgd_simple.learn(
            env,
            mlp_policy,
            max_iters=2,
            timesteps_per_actorbatch=210,
            clip_param=0.2,
            entcoeff=0.0,
            optim_epochs=2,
            optim_stepsize=1e-3,
            optim_batchsize=64,
            gamma=0.99,
            lam=0.95,
        )
    weights.check()


@client
def baselines_trpo_mpi():
    from baselines.common import tf_util
    from baselines.trpo_mpi import trpo_mpi

    tf_util._PLACEHOLDER_CACHE.clear()  # Baselines keeps those of ppo1's graph.
    env = make("CartPole-v0")
    weights = Weights(env)
    with tf_util.single_threaded_session():
        trpo_mpi.learn(
            env,
            mlp_policy,
            timesteps_per_batch=128,
            max_kl=0.01,
            cg_iters=5,
            gamma=0.99,
            lam=0.98,
            max_iters=2,
        )
    weights.check()


@client
def baselines_ppo2():
    import cloudpickle
    from baselines import logger
    from baselines.common.vec_env.dummy_vec_env import DummyVecEnv
    from baselines.ppo2 import policies, ppo2

    logger.configure(os.getcwd(), ["csv", "tensorboard"])
    env = make("Pendulum-v0")
    weights = Weights(env)
    with tf.Session():
        ppo2.learn(
            policy=policies.MlpPolicy,
            env=DummyVecEnv([lambda: env]),
            nsteps=64,
            total_timesteps=128,
            ent_coef=0.0,
            lr=1e-3,
            save_interval=1,
        )
        trained = tf.get_default_session().run(tf.trainable_variables())
    weights.check()
    with tf.Graph().as_default(), tf.Session() as sess, open("make_model.pkl", "rb") as file:
        model = cloudpickle.load(file)()
        model.load("checkpoints/00002")
        assert all(map(np.array_equal, sess.run(tf.trainable_variables()), trained))
        assert np.isfinite(model.step(OBSERVATIONS[:1, :3])[0]).all()


@client
def baselines_a2c():
    from baselines.a2c import a2c, policies
    from baselines.common.vec_env.subproc_vec_env import SubprocVecEnv

    values = []

    class Policy(policies.CnnPolicy):
        def __init__(self, *args, **kwargs):
            super().__init__(*args, **kwargs)
            value = self.value

            def noting_value(observations, *args):
                values.append(value(np.full_like(observations, 99), *args)[0])
                return value(observations, *args)

            self.value = noting_value

    a2c.learn(Policy, SubprocVecEnv([Picture, Picture]), seed=0, total_timesteps=40)
    assert np.isfinite(values).all()
    assert values[0] != values[-1]


@client
def baselines_ddpg():
    from baselines.ddpg import memory, models, noise, training

    env = make("Pendulum-v0")
    weights = Weights(env)
    training.train(
        env,
        actor=models.Actor(1, layer_norm=True),
        critic=models.Critic(layer_norm=True),
        memory=memory.Memory(1000, (1,), (3,)),
        param_noise=noise.AdaptiveParamNoiseSpec(),
        action_noise=None,
        nb_epochs=1,
        nb_epoch_cycles=2,
        nb_rollout_steps=110,
        nb_train_steps=3,
        nb_eval_steps=0,
        batch_size=16,
        normalize_returns=True,
        normalize_observations=True,
        popart=False,
        critic_l2_reg=1e-2,
        actor_lr=1e-4,
        critic_lr=1e-3,
        gamma=0.99,
        clip_norm=5.0,
        reward_scale=1.0,
        render=False,
        render_eval=False,
    )
    weights.check()


def add_stable(name, algorithm, policy, env_id, **options):
    def run():
        import stable_baselines

        kind = getattr(stable_baselines, algorithm)
        model = kind(policy, env_id, seed=0, n_cpu_tf_sess=1, **options)
        before = model.get_parameters()
        model.learn(128)
        after = model.get_parameters()
        assert all(np.isfinite(value).all() for value in after.values())
        assert any((before[name] != after[name]).any() for name in after)
        model.save("model")
        loaded = kind.load("model")
        for observation in OBSERVATIONS[:4, None, : model.observation_space.shape[0]]:
            actions = [each.predict(observation, deterministic=True)[0] for each in (model, loaded)]
            assert np.array_equal(*actions)

    CLIENTS[f"stable_{name}"] = run


_OFF_POLICY = {"learning_starts": 64, "batch_size": 16}
add_stable("dqn", "DQN", "MlpPolicy", "CartPole-v1", **_OFF_POLICY)
add_stable("ppo2", "PPO2", "MlpPolicy", "CartPole-v1", n_steps=64)
add_stable("ppo2_lstm", "PPO2", "MlpLstmPolicy", "CartPole-v1", n_steps=8, nminibatches=1)
add_stable("a2c", "A2C", "MlpPolicy", "CartPole-v1")
add_stable("sac", "SAC", "MlpPolicy", "Pendulum-v0", **_OFF_POLICY)
add_stable("td3", "TD3", "MlpPolicy", "Pendulum-v0", train_freq=32, gradient_steps=4, **_OFF_POLICY)
add_stable("trpo", "TRPO", "MlpPolicy", "CartPole-v1", timesteps_per_batch=64)


@client
def agents_ppo():
    from agents import tools
    from agents.scripts import configs, train, utility

    config = tools.AttrDict(configs.pendulum())
    with config.unlocked:
        config.update(num_agents=2, eval_episodes=2, update_every=2, update_epochs=2, steps=800)
        config.update(
            policy_layers=(8,), value_layers=(8,), batch_size=2, max_length=20, chunk_length=10
        )
    config = utility.save_config(config, os.getcwd())
    assert np.isfinite(list(train.train(config, env_processes=True))).all()
    first = tf.train.load_checkpoint(".")

    config = utility.load_config(".")
    with config.unlocked:
        config.steps *= 2
    assert np.isfinite(list(train.train(config, env_processes=False))).all()
    second = tf.train.load_checkpoint(".")
    assert second.get_tensor("global_step") == 2 * first.get_tensor("global_step")
    kernels = [name for name in first.get_variable_to_shape_map() if name.endswith("weights")]
    assert any((first.get_tensor(name) != second.get_tensor(name)).any() for name in kernels)


@client
def learn_deepq():
    from baselines import deepq
    from baselines.common import set_global_seeds

    set_global_seeds(0)
    act = deepq.learn(
        make("CartPole-v0"),
        deepq.models.mlp([64]),
        lr=1e-3,
        max_timesteps=60000,
        exploration_final_eps=0.02,
        print_freq=None,
    )
    score = mean_return("CartPole-v0", lambda x: act(x[None], stochastic=False)[0])
    tf.get_default_session().__exit__(None, None, None)
    return score


@client
def learn_ppo2():
    from stable_baselines import PPO2

    model = PPO2("MlpPolicy", "CartPole-v0", seed=0, n_cpu_tf_sess=1).learn(60000)
    return mean_return("CartPole-v0", lambda x: model.predict(x, deterministic=True)[0])


if __name__ == "__main__":
    home = os.getcwd()
    for name in sys.argv[1:]:
        os.mkdir(os.path.join(home, name))
        os.chdir(os.path.join(home, name))
        tf.reset_default_graph()
        try:
            outcome = {"result": CLIENTS[name]()}
        except Exception:
            outcome = {"error": traceback.format_exc()}
        print("\nCLIENT", json.dumps({"name": name, **outcome}), flush=True)
