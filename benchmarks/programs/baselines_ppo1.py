"""Trains unedited Baselines ppo1 on CartPole, and prints the training time as JSON.

Run it under `tf-util run`, and under plain Python with TensorFlow 1.15. It starts MPI, so keep it
in a network namespace that holds only loopback.
"""

import json
import time

import gym
from baselines import logger
from baselines.common import set_global_seeds, tf_util
from baselines.ppo1 import mlp_policy, pposgd_simple

STEPS = 20 * 2048

if __name__ == "__main__":
    logger.set_level(logger.DISABLED)
    env = gym.make("CartPole-v0")
    env.seed(0)
    set_global_seeds(0)
    start = time.perf_counter()
    # The settings of Baselines' own example for vector observations.
    with tf_util.make_session(num_cpu=1):
        pposgd_simple.learn(
            env,
            lambda name, ob_space, ac_space: mlp_policy.MlpPolicy(name, ob_space, ac_space, 64, 2),
            max_timesteps=STEPS,
            timesteps_per_actorbatch=2048,
            clip_param=0.2,
            entcoeff=0.0,
            optim_epochs=10,
            optim_stepsize=3e-4,
            optim_batchsize=64,
            gamma=0.99,
            lam=0.95,
            schedule="linear",
        )
    print(json.dumps({"seconds": time.perf_counter() - start}))
