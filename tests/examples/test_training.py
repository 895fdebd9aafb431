import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.examples.runs import command, each_example, result, start, train, weights
from tests.support import ROOT, mpiexec, run_python
from tf_util.core.backend import tf


@each_example
def test_a_script_is_quiet_and_one_seed_gives_one_result(example, tmp_path):
    # On 2.15, XLA logs one line that no setting turns off.
    flags = ["--xla"] if example == "dqn" and not tf.__version__.startswith("2.15") else []
    for name in "ab":
        done = run_python(
            command(example, name, *flags), cwd=tmp_path, env={"TF_CPP_MIN_LOG_LEVEL": None}
        )
    assert weights(tmp_path / "a") == weights(tmp_path / "b")
    assert done.stdout.startswith("CartPole-v1: mean return")
    lines = [line for line in done.stderr.splitlines() if line]
    assert lines and all("step" in line and "/s" in line for line in lines), "only a progress bar"
    train(example, tmp_path / "c", "--seed=1")
    assert weights(tmp_path / "c") != weights(tmp_path / "a")


@each_example
@pytest.mark.parametrize("api", ["gymnasium", "gym"])
def test_the_result_and_what_tensorboard_reads(example, api, tmp_path):
    found = train(example, tmp_path, f"--env_api={api}")
    assert found["eval_mean_return"] == pytest.approx(np.mean(found["eval_returns"]))
    assert len(found["eval_returns"]) == 3 and found["train_seconds"] > 0
    assert found["env_steps"] == 600 if example == "dqn" else found["env_steps"] >= 1200

    events = EventAccumulator(str(tmp_path)).Reload()
    tags = events.Tags()
    assert {"episode/return", "train/loss"} <= set(tags["scalars"])
    assert sorted(tags["histograms"]) == [
        f"{kind}/{layer}" for kind in ("gradients", "weights") for layer in ("hidden0", "output")
    ]
    assert "observation" in [node.name for node in events.Graph().node]
    assert api.encode() in events.Tensors("flags")[0].tensor_proto.string_val[0]


@pytest.mark.parametrize(
    "example, env", [("dqn", "FrozenLake-v1"), ("es", "FrozenLake-v1"), ("es", "Pendulum-v1")]
)
def test_other_spaces(example, env, tmp_path):
    assert np.isfinite(train(example, tmp_path, f"--env={env}")["eval_mean_return"])


@each_example
def test_the_export_plays_as_the_evaluation_did(example, tmp_path):
    from harness.environments import Task
    from harness.episodes import evaluate

    trained = train(example, tmp_path / "run")
    again = train(example, tmp_path / "run", "--eval_only", f"--export={tmp_path / 'policy'}")
    assert again == trained
    with tf.Graph().as_default(), tf.Session() as sess:
        model = tf.saved_model.load(sess, ["serve"], str(tmp_path / "policy"))
        signature = model.signature_def["serving_default"]
        observation, action = signature.inputs["observation"], signature.outputs["action"]
        policy = sess.make_callable(action.name, [observation.name])
        returns = evaluate(Task("CartPole-v1", "auto", 1000), policy, seed=0, count=3)
    assert returns.tolist() == trained["eval_returns"]


@pytest.mark.parametrize(
    "example, flag, message",
    [
        ("dqn", "--env=Nothing-v0", "cannot make --env=Nothing-v0"),
        ("dqn", "--env=Pendulum-v1", "DQN needs Discrete actions"),
        ("es", "--env=Blackjack-v1", "Tuple space"),
        ("es", "--population=5", "must be even"),
        ("es", "--sigma=nan", "sigma"),
        ("dqn", "--discount=2", "from 0 to 1"),
        ("dqn", "--hiden=3", "hiden"),
        ("dqn", "--eval_only", "no checkpoint"),
        ("dqn", f"--export={ROOT / 'tests'}", "not a SavedModel"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(example, flag, message, tmp_path, capfd):
    assert start(example, tmp_path / "run", flag) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert line.startswith("error: ") and message in line
    assert not (tmp_path / "run").exists()


@each_example
def test_the_defaults_solve_cartpole(example, tmp_path):
    if example == "dqn" and tf.__version__.startswith("1."):
        pytest.skip("slow without XLA")
    run_python([ROOT / "examples" / f"{example}.py", "--logdir", tmp_path])
    assert len(result(tmp_path)["eval_returns"]) == 100
    assert result(tmp_path)["eval_mean_return"] >= 475


def test_two_ranks_solve_cartpole_and_one_writes(tmp_path):
    done = mpiexec(2, ROOT / "examples" / "es.py", "--logdir", tmp_path)
    assert done.stdout.count("mean return") == len(list(tmp_path.glob("events.*"))) == 1
    assert result(tmp_path)["eval_mean_return"] >= 475


def test_a_failing_rank_ends_the_job(tmp_path):
    (tmp_path / "failing.py").write_text(
        """
import gymnasium, tf_util
from gymnasium.envs.classic_control import CartPoleEnv
class Failing(CartPoleEnv):
    def step(self, action):
        assert tf_util.process_rank() == 0, "the simulator broke"
        return super().step(action)
gymnasium.register("Failing-v0", Failing)
"""
    )
    arguments = command("es", tmp_path / "run", "--env=failing:Failing-v0")
    done = mpiexec(2, *arguments, env={"PYTHONPATH": str(tmp_path)}, check=False, timeout=120)
    assert done.returncode != 0 and "the simulator broke" in done.stderr
