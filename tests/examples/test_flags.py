import dqn
import es
import pytest
from harness.errors import RunError

TEXT = "# A comment\n--seed=3\n\n--hidden=8,4\n--nodouble_q\n--logdir=my runs/é\n"


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", " \t\n  ").encode(),
        TEXT.rstrip().encode(),
        '--seed 3 --hidden 8,4 \\\n--nodouble_q  # Why not\n--logdir="my runs/é"'.encode(),
    ],
    ids=["plain", "mark", "utf-16", "windows", "spaces", "no last line end", "as in a shell"],
)
def test_flag_files_as_people_save_them(data, tmp_path):
    (tmp_path / "flags").write_bytes(data)
    config = dqn.FLAGS.parse(["--flagfile", str(tmp_path / "flags")])
    assert (config.seed, config.hidden, config.double_q) == (3, [8, 4], False)
    assert str(config.logdir) == "my runs/é"


@pytest.mark.parametrize(
    "data, message",
    [
        (b"--seed=1\nseed=2", "line 2"),
        (b"--logdir=\xe9", "UTF-8"),
        (b"--flagfile=flags", "includes itself"),
        (b"--flagfile=absent", "cannot read"),
    ],
)
def test_a_bad_flag_file(data, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flags").write_bytes(data)
    with pytest.raises(RunError, match=message):
        dqn.FLAGS.parse(["--flagfile=flags"])


def test_a_flag_beats_the_preset_which_beats_the_default():
    assert dqn.FLAGS.parse(["--env=Other-v0"]).total_steps == 100_000
    assert dqn.FLAGS.parse(["--env=MountainCar-v0"]).total_steps == 120_000
    assert dqn.FLAGS.parse(["--total_steps=100000", "--env=MountainCar-v0"]).total_steps == 100_000


@pytest.mark.parametrize("example", [dqn, es])
def test_help_lists_every_flag(example, capsys):
    with pytest.raises(SystemExit):
        example.FLAGS.parse(["--help"])
    text = capsys.readouterr().out
    assert all(f"--{name}=" in text for name in vars(example.FLAGS.parse([])))
