"""Trains unedited Stable-Baselines PPO2 on CartPole, and prints the training time as JSON.

Run it under `tf-util run`, and under plain Python with TensorFlow 1.15. It starts MPI, so keep it
in a network namespace that holds only loopback.
"""

import json
import time

from stable_baselines import PPO2

STEPS = 400 * 128

if __name__ == "__main__":
    model = PPO2("MlpPolicy", "CartPole-v1", seed=0, n_cpu_tf_sess=1)
    start = time.perf_counter()
    model.learn(STEPS)
    print(json.dumps({"seconds": time.perf_counter() - start}))
