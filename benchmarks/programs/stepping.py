"""The limit for ES: environments with no policy. Arguments: envpool|gymnasium ENV COUNT STEPS."""

import json
import sys
import time

import numpy as np

if __name__ == "__main__":
    api, env, count, steps = *sys.argv[1:3], *map(int, sys.argv[3:])
    if api == "envpool":
        import envpool

        envs = envpool.make(env, "gymnasium", num_envs=count, num_threads=1)
        space = envs.action_space
    else:
        import gymnasium

        envs = gymnasium.make_vec(env, count)
        space = envs.single_action_space
    envs.reset()
    actions, rounds = np.array([space.sample() for _ in range(count)]), steps // count
    start = time.perf_counter()
    for _ in range(rounds):
        envs.step(actions)
    print(json.dumps({"seconds": time.perf_counter() - start, "steps": rounds * count}))
