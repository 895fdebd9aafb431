"""Two complete agents: `python -m tf_util.examples.dqn` and `python -m tf_util.examples.es`."""
