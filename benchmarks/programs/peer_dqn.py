"""The DQN peers. Arguments: sb3|sbx cartpole|minatar|pong STEPS.

The networks and updates are those that `comparisons.py` gives our DQN.
"""

import json
import sys
import time
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecFrameStack

FROM_IMAGES = {
    "batch_size": 32,
    "train_freq": 4,
    "gradient_steps": 1,
    "target_update_interval": 1000,
    "learning_rate": 1e-4,
    "buffer_size": 100_000,
    "learning_starts": 1000,
    "exploration_fraction": 0.1,
    "exploration_final_eps": 0.05,
}


class MinAtarFeatures(BaseFeaturesExtractor):
    """MinAtar's network: 16 filters of 3 by 3, then 128 units."""

    def __init__(self, space: gymnasium.spaces.Box) -> None:
        super().__init__(space, 128)
        self.layers = torch.nn.Sequential(
            torch.nn.Conv2d(space.shape[-1], 16, 3),
            torch.nn.ReLU(),
            torch.nn.Flatten(),
            torch.nn.Linear(16 * 8 * 8, 128),
            torch.nn.ReLU(),
        )

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        """Takes `[batch, height, width, channels]`."""
        return self.layers(images.permute(0, 3, 1, 2))


def cartpole() -> dict[str, Any]:
    """The RL Zoo's settings."""
    return {
        "policy": "MlpPolicy",
        "env": "CartPole-v1",
        "learning_rate": 2.3e-3,
        "batch_size": 64,
        "buffer_size": 100_000,
        "learning_starts": 1000,
        "target_update_interval": 10,
        "train_freq": 256,
        "gradient_steps": 128,
        "exploration_fraction": 0.16,
        "exploration_final_eps": 0.04,
        "policy_kwargs": {"net_arch": [256, 256]},
    }


def minatar() -> dict[str, Any]:
    """Breakout."""
    import minatar.gym

    minatar.gym.register_envs()
    env = gymnasium.make("MinAtar/Breakout-v1")
    space = gymnasium.spaces.Box(0, 1, env.observation_space.shape, np.uint8)
    env = gymnasium.wrappers.TransformObservation(env, lambda x: x.view(np.uint8), space)
    network = {
        "features_extractor_class": MinAtarFeatures,
        "net_arch": [],
        "normalize_images": False,
    }
    return {"policy": "MlpPolicy", "env": env, "policy_kwargs": network, **FROM_IMAGES}


def pong() -> dict[str, Any]:
    """The standard preprocessing, and the network of Mnih et al. (2015)."""
    import ale_py

    gymnasium.register_envs(ale_py)
    env = make_atari_env("ALE/Pong-v5", seed=0, env_kwargs={"frameskip": 1})
    return {"policy": "CnnPolicy", "env": VecFrameStack(env, 4), "policy_kwargs": {}, **FROM_IMAGES}


if __name__ == "__main__":
    library, task, steps = sys.argv[1:]
    settings = {f.__name__: f for f in (cartpole, minatar, pong)}[task]()
    torch.set_num_threads(1)
    if library == "sbx":
        from sbx import DQN
    else:
        torch.set_flush_denormal(True)  # Adam's moments decay into denormals, which are slow.
        settings["policy_kwargs"]["optimizer_kwargs"] = {"fused": True}
    model = DQN(**settings, gamma=0.99, seed=0, device="cpu")
    start = time.perf_counter()
    model.learn(int(steps))
    print(json.dumps({"seconds": time.perf_counter() - start, "steps": model.num_timesteps}))
