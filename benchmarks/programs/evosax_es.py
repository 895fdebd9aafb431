"""The fastest ES peer: evosax on gymnax's compiled Pendulum. Arguments: POPULATION STEPS."""

import json
import sys
import time
from typing import Any

import jax
import optax
from evosax.algorithms import Open_ES
from evosax.problems import GymnaxProblem
from evosax.problems.networks import MLP, tanh_output_fn

if __name__ == "__main__":
    population, steps = map(int, sys.argv[1:])
    start = time.perf_counter()  # Compilation counts, as it does for our DQN.
    problem = GymnaxProblem("Pendulum-v1", MLP((32, 32, 1), output_fn=tanh_output_fn))
    key = jax.random.key(0)
    weights = problem.sample(key)
    search = Open_ES(
        population,
        weights,
        optimizer=optax.adam(0.1),
        std_schedule=optax.constant_schedule(0.2),
    )
    settings = search.default_params

    @jax.jit
    def generation(key: Any, state: Any, statistics: Any) -> tuple[Any, Any]:
        """Plays one episode for each member, and moves the mean."""
        ask, play, tell = jax.random.split(key, 3)
        members, state = search.ask(ask, state, settings)
        returns, statistics, _ = problem.eval(play, members, statistics)
        return search.tell(tell, members, -returns, state, settings)[0], statistics

    carried = search.init(key, weights, settings), problem.init(key)
    generations = -(-steps // (population * problem.episode_length))
    for each in jax.random.split(key, generations):
        carried = generation(each, *carried)
    jax.block_until_ready(carried)
    played = generations * population * problem.episode_length
    print(json.dumps({"seconds": time.perf_counter() - start, "steps": played}))
