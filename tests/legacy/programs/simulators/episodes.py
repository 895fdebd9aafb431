"""Plays a task from one seed. Run on real gym 0.15.7, it writes the fixture that the tests use:

python episodes.py ../../../fixtures/others/gym-0.15.7-episodes.json

That needs Python 3.7, NumPy 1.18, atari-py 0.2.6 and box2d-py 2.3.8.
"""

import json
import sys
import zlib

import gym
import numpy as np

IDS = """Acrobot-v1 BipedalWalker-v3 Blackjack-v0 Breakout-ram-v4 CartPole-v0 Copy-v0 CubeCrash-v0
    FrozenLake-v0 FrozenLake8x8-v0 GuessingGame-v0 HotterColder-v0 KellyCoinflip-v0 LunarLander-v2
    MountainCarContinuous-v0 NChain-v0 Pendulum-v0 Pong-v4 Roulette-v0
    SpaceInvadersDeterministic-v4 Taxi-v3""".split()


def numbers(observation):
    if isinstance(observation, np.ndarray) and observation.dtype == np.uint8:
        return [zlib.crc32(observation.tobytes())]
    return np.hstack([observation] if np.isscalar(observation) else observation).tolist()


def play(env_id):
    """Returns every tenth of 60 random steps, each with the rewards and endings so far."""
    env = gym.make(env_id)
    env.seed(7)
    env.action_space.seed(8)
    rows, total, endings = [numbers(env.reset())], 0.0, 0
    for step in range(1, 61):
        observation, reward, done, _ = env.step(env.action_space.sample())
        total, endings = total + float(np.sum(reward)), endings + int(done)
        if step % 10 == 0:
            rows.append([*numbers(observation), total, endings])
        if done:
            env.reset()
    spec = env.spec
    return {"rows": rows, "spec": [spec.id, spec.max_episode_steps, spec.reward_threshold]}


if __name__ == "__main__":
    assert gym.__version__ == "0.15.7"
    with open(sys.argv[1], "w") as file:
        lines = (f"{json.dumps(env_id)}: {json.dumps(play(env_id))}" for env_id in IDS)
        file.write("{\n" + ",\n".join(lines) + "\n}\n")
