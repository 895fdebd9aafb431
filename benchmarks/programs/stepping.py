"""The limit for ES: EnvPool with no policy. Arguments: ENV COUNT STEPS."""

import json
import sys
import time

import envpool
import numpy as np

if __name__ == "__main__":
    env, count, steps = sys.argv[1], *map(int, sys.argv[2:])
    envs = envpool.make(env, "gymnasium", num_envs=count, num_threads=1)
    space = envs.action_space
    envs.reset()
    actions, rounds = np.array([space.sample() for _ in range(count)]), steps // count
    start = time.perf_counter()
    for _ in range(rounds):
        envs.step(actions)
    print(json.dumps({"seconds": time.perf_counter() - start, "steps": rounds * count}))
