"""Trains unedited Baselines deepq on CartPole, and prints the training time as JSON.

Run it under `tf-util run`, and under plain Python with TensorFlow 1.15.
"""

import json
import time

import gym
from baselines import deepq
from baselines.common import set_global_seeds

STEPS = 25_000

if __name__ == "__main__":
    env = gym.make("CartPole-v0")
    env.seed(0)
    set_global_seeds(0)
    start = time.perf_counter()
    # The settings of Baselines' own CartPole example, without its early stop.
    deepq.learn(
        env,
        q_func=deepq.models.mlp([64]),
        lr=1e-3,
        max_timesteps=STEPS,
        buffer_size=50000,
        exploration_fraction=0.1,
        exploration_final_eps=0.02,
        print_freq=None,
    )
    print(json.dumps({"seconds": time.perf_counter() - start}))
