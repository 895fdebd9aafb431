"""The ES peer: SB3-Contrib's ARS with a 32-32 policy. Arguments: ENV POPULATION STEPS."""

import json
import sys
import time

import torch
from sb3_contrib import ARS
from stable_baselines3.common.env_util import make_vec_env

if __name__ == "__main__":
    env, population, steps = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    torch.set_num_threads(1)
    # It is spared the observation normalizer that ours pays for.
    model = ARS(
        "MlpPolicy",
        make_vec_env(env),
        n_delta=population // 2,
        zero_policy=False,
        policy_kwargs={"net_arch": [32, 32]},
        seed=0,
        device="cpu",
    )
    start = time.perf_counter()
    model.learn(steps)
    print(json.dumps({"seconds": time.perf_counter() - start, "steps": model.num_timesteps}))
