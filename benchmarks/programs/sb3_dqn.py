"""The DQN peer: Stable-Baselines3 on CartPole with the RL Zoo's settings, for STEPS steps."""

import json
import sys
import time

import torch
from stable_baselines3 import DQN

if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # Adam's moments decay into denormals, which are slow.
    model = DQN(
        "MlpPolicy",
        "CartPole-v1",
        learning_rate=2.3e-3,
        batch_size=64,
        buffer_size=100_000,
        learning_starts=1000,
        gamma=0.99,
        target_update_interval=10,
        train_freq=256,
        gradient_steps=128,
        exploration_fraction=0.16,
        exploration_final_eps=0.04,
        policy_kwargs={"net_arch": [256, 256], "optimizer_kwargs": {"fused": True}},
        seed=0,
        device="cpu",
    )
    start = time.perf_counter()
    model.learn(int(sys.argv[1]))
    print(json.dumps({"seconds": time.perf_counter() - start, "steps": model.num_timesteps}))
