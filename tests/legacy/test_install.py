"""`tf-util install`, in new environments and from a folder of small wheels."""

import importlib.util
import json
import shutil
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from tests.legacy.runner import write
from tests.support import ROOT, run

COMMAND = """
import sys
from tf_util.legacy import cli, table
from tf_util.legacy.imports.library import Environment, Library
from tf_util.legacy.imports.parts import Part, Release

ENGINE = Part("engine", "an engine", {"engine": "engine>=1"}, [Release("relic", "1", "relic")])
GREEDY = Part("greedy", "a newer NumPy", {"greedy": "greedy"})
LOST = Part("lost", "a lost release", releases=[Release("relic", "9", "relic")])
table.libraries = lambda: [
    Library(
        "engine",
        parts=[GREEDY, LOST, ENGINE],
        environment={"Race-v0": Environment(ENGINE)}.get,
    )
]
sys.exit(cli.main())
"""
WHEELS = {
    "engine-1": ["numpy"],
    "engine-2": ["numpy>=2"],
    "greedy-1": ["numpy>=2"],
    "numpy-2": [],
    "relic-1": ["no-such-dependency"],
}


def distribution(name_version, requirements=()):
    name, version = name_version.split("-")
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    lines += [f"Requires-Dist: {each}" for each in requirements]
    info = f"{name_version}.dist-info"
    files = {
        f"{name}/__init__.py": f"VERSION = {version}\n",
        f"{info}/METADATA": "\n".join(lines) + "\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    return {**files, f"{info}/RECORD": "".join(f"{f},,\n" for f in [*files, f"{info}/RECORD"])}


def link(package, folder):
    origin = Path(importlib.util.find_spec(package).origin)
    source = origin.parent if origin.name == "__init__.py" else origin
    folder.mkdir(exist_ok=True)
    (folder / source.name).symlink_to(source)


class Environment:
    """A virtual environment that has NumPy 1, and one way to install packages."""

    def __init__(self, folder, installer):
        self.folder, self.prefix = folder, folder / "an environment"
        venv.create(self.prefix, symlinks=True)
        (self.site,) = self.prefix.glob("lib/*/site-packages")
        write(self.site, distribution("numpy-1"))
        write(folder, {"constraints.txt": "relic==2"})
        (folder / "wheels").mkdir()
        for name, requirements in WHEELS.items():
            with zipfile.ZipFile(folder / "wheels" / f"{name}-py3-none-any.whl", "w") as wheel:
                for file, text in distribution(name, requirements).items():
                    wheel.writestr(file, text)
        for package in ("lazy_loader", "packaging"):
            link(package, folder / "ours")
        if installer == "pip":
            link("pip", self.site)
        self.variables = {
            "PYTHONPATH": f"{ROOT}:{folder / 'ours'}",
            "UV": "uv" if installer == "uv" else "no-uv",
            "PIP_NO_INDEX": "1",
            **dict.fromkeys(["PIP_CONSTRAINT", "UV_CONSTRAINT"], "constraints.txt"),
            "TMPDIR": str(self.prefix),
            "UV_OFFLINE": "1",
            "UV_NO_CACHE": "1",
            **dict.fromkeys(["PIP_FIND_LINKS", "UV_FIND_LINKS"], str(folder / "wheels")),
        }

    def install(self, *words):
        command = [self.prefix / "bin" / "python", "-c", COMMAND, "install", *words]
        return run(command, cwd=self.folder, env=self.variables, check=False)

    def contents(self):
        found = [*self.site.glob("*.dist-info"), *self.prefix.glob("tf_util_legacy/*")]
        return sorted(path.name for path in found)


pytestmark = pytest.mark.skipif(sys.version_info < (3, 8), reason="would need more packages linked")


@pytest.mark.parametrize("installer", ["pip", "uv", "the pip that comes with Python"])
def test_it_installs_what_it_can_and_leaves_numpy_alone(installer, tmp_path, full):
    if installer == "uv" and not shutil.which("uv"):
        pytest.skip("needs uv")
    if installer == "pip" and not importlib.util.find_spec("pip"):
        pytest.skip("needs pip")
    if installer.startswith("the") and not full:
        pytest.skip("slow, as that pip is not compiled; run with --full")
    environment = Environment(tmp_path, installer)
    result = environment.install("--all")
    assert result.returncode == 1
    assert "tf-util install --part greedy --part lost" in result.stderr
    assert environment.contents() == ["engine-1.dist-info", "numpy-1.dist-info", "relic-1"]
    again = environment.install("--part", "engine")
    assert (again.returncode, again.stdout) == (0, "engine: already installed.\n")


def test_a_dry_run_names_the_parts_of_a_code_base_and_guesses_no_package(tmp_path):
    environment = Environment(tmp_path, "none")
    write(tmp_path, {"code/main.py": "import obscure", "code/run.sh": "python main.py Race-v0"})
    assert environment.install("code", "--dry-run").stdout.splitlines() == [
        "engine: would install 'engine>=1'",
        f"engine: would install relic==1 into {environment.prefix}/tf_util_legacy/relic-1",
        "It also imports obscure, which tf-util does not install.",
    ]
    assert environment.contents() == ["numpy-1.dist-info"]
    assert environment.install().returncode == environment.install("absent").returncode == 2


def test_tf_keras_follows_tensorflow_and_does_not_bring_another(monkeypatch):
    from tf_util.legacy import install
    from tf_util.legacy.imports.parts import Part

    monkeypatch.setattr(install, "_installed", lambda names: {"tensorflow-cpu": "2.17.1"})
    (step,) = install._plan(Part("layers", "layers", {"not_installed": "tf-keras"}))
    assert (step.requirements, step.with_dependencies) == (["tf-keras==2.17.*"], False)
    part = Part("extra", "extra", {"not_installed": "extra"}, bounds=lambda tf: [f"extra=={tf}"])
    assert [step.requirements for step in install._plan(part)] == [["extra==2.17.1"]]


def test_the_kernel_has_the_runner_on(tmp_path, monkeypatch):
    pytest.importorskip("ipykernel")
    from jupyter_client import KernelManager

    from tf_util.legacy import install

    with monkeypatch.context() as patch:
        patch.setattr(sys, "prefix", str(tmp_path))
        install.install_kernel()
    spec = json.loads((tmp_path / "share/jupyter/kernels/tf-util/kernel.json").read_text())
    assert spec["language"] == "python"
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "share" / "jupyter"))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    write(tmp_path, {"tf_util.py": "OWNER = 'program'"})
    manager = KernelManager(kernel_name="tf-util")  # It listens on loopback.
    manager.start_kernel(cwd=str(tmp_path))
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(timeout=120)
        code = "import numpy, tf_util; assert (numpy.float, tf_util.OWNER) == (float, 'program')"
        assert client.execute_interactive(code, timeout=120)["content"]["status"] == "ok"
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
