"""The limit for ES: a vector environment with no policy. Arguments: ENV POPULATION STEPS."""

import json
import sys
import time

import gymnasium

if __name__ == "__main__":
    env, population, steps = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    envs = gymnasium.make_vec(env, population)
    envs.reset(seed=0)
    actions, rounds = envs.action_space.sample(), steps // population
    start = time.perf_counter()
    for _ in range(rounds):
        envs.step(actions)
    print(json.dumps({"seconds": time.perf_counter() - start, "steps": rounds * population}))
