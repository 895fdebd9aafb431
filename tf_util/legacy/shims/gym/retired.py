"""The environment ids that gym 0.22 no longer has, and their successors."""

_MUJOCO = """Ant HalfCheetah Hopper Humanoid HumanoidStandup InvertedDoublePendulum InvertedPendulum
    Reacher Swimmer Walker2d""".split()

SUCCESSORS = {
    "Acrobot-v0": "Acrobot-v1",
    "BipedalWalker-v2": "BipedalWalker-v3",
    "BipedalWalkerHardcore-v2": "BipedalWalkerHardcore-v3",
    "Blackjack-v0": "Blackjack-v1",
    "CarRacing-v0": "CarRacing-v1",
    "FrozenLake-v0": "FrozenLake-v1",
    "FrozenLake8x8-v0": "FrozenLake8x8-v1",
    "Pendulum-v0": "Pendulum-v1",
    "Taxi-v1": "Taxi-v3",
    "Taxi-v2": "Taxi-v3",
    **{f"{name}-v0": f"{name}-v2" for name in ("Pusher", "Striker", "Thrower")},
    **{f"{name}-v1": f"{name}-v2" for name in _MUJOCO},
}
