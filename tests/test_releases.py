"""Every released name, signature and option is still there. Later releases may add to them.

`tests/examples` holds the examples' flags in the same way.
"""

import json
import pickle

import pytest

import tf_util as U
from scripts.record_api import public_api
from tests.support import ROOT
from tf_util.legacy import cli

RELEASES = sorted((ROOT / "tests" / "fixtures" / "api").glob("*.json"))


def breaks(old, new):
    """Lists the released parameters that the new ones do not honour."""
    by_position = [p for p in old if p.startswith(("positional", "var_positional"))]
    moved = [
        was
        for was, now in zip(by_position, [*new, *[""] * len(old)])
        if now != was and not now.startswith(was + "=")  # A required one may gain a default.
    ]
    named = {p.split()[1] for p in new if not p.startswith("positional_only")}
    lost = [p for p in old if p not in by_position and p.split()[1] not in named]
    known = {p.split()[1].partition("=")[0] for p in old}
    required = [p for p in new if "=" not in p and "var_" not in p.split()[0]]
    return moved + lost + [p for p in required if p.split()[1] not in known]


@pytest.mark.parametrize(
    ("new", "is_break"),
    [
        ("a b=1 *c=2", False),
        ("a=0 b=1 c=2 d=3", False),
        ("b=1 a *c=2", True),
        ("a b=2 *c=2", True),
        ("a b=1", True),
        ("a *b=1 *c=2", True),
        ("a b=1 *c=2 *d", True),
    ],
)
def test_the_comparison_tells_an_addition_from_a_break(new, is_break):
    def parse(text):
        kinds = {True: "keyword_only", False: "positional_or_keyword"}
        return [f"{kinds['*' in word]} {word.lstrip('*')}" for word in text.split()]

    assert bool(breaks(parse("a b=1 *c=2"), parse(new))) == is_break


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_released_names_and_signatures_are_kept(release):
    released, today = json.loads(release.read_text()), public_api()
    assert len(released) > 300
    assert sorted(released.keys() - today.keys()) == []
    broken = {}
    for name, was in released.items():
        now = today[name]
        lost = [x for key in ("bases", "names") for x in was.get(key, []) if x not in now[key]]
        if was.get("parameters") is not None and now["parameters"] is not None:
            lost += breaks(was["parameters"], now["parameters"])
        if lost:
            broken[name] = lost
    assert broken == {}


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_pickles_that_name_a_released_function_or_class_load(release):
    for name, entry in json.loads(release.read_text()).items():
        if "pickled_as" in entry:
            reference = "c{}\n{}\n.".format(*entry["pickled_as"].split(":"))
            assert pickle.loads(reference.encode()) is getattr(U, name.partition(".")[2])


@pytest.mark.parametrize(
    ("command", "options"),
    [("run", ["--replace MODULE", "--no-run-cache", "-m MODULE"]), ("check", ["PATH", "--json"])],
)
def test_released_options_are_kept(command, options, capsys):
    with pytest.raises(SystemExit) as stop:
        cli.main([command, "--help"])
    shown = capsys.readouterr().out
    assert stop.value.code == 0
    assert [option for option in options if option not in shown] == []
