"""Adds what is missing to the pickles that real old Pythons and libraries wrote for the tests.

    python scripts/legacy/make_old_pickles.py FOLDER PYTHON...

Give one interpreter for each of 3.4 to 3.10; conda-forge has the oldest. That of 3.7 needs
TensorFlow 1.15, Baselines 0.1.5, Stable-Baselines 2.10.2, SciPy, pyglet and requests. Old releases
are installed in FOLDER. An entry that is there is never written again.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import tempfile
import zipfile
from pathlib import Path

TESTS = Path(__file__).resolve().parents[2] / "tests"
ARCHIVE = TESTS / "fixtures" / "others" / "old-pickles.zip"
PROGRAMS = TESTS / "legacy" / "programs" / "old_pickles"

# One release for each form of pickle that the library has had.
PICKLERS = {
    "3.4": "cloudpickle-0.1.1 cloudpickle-0.2.2 dill-0.2.4",
    "3.5": "cloudpickle-0.3.1 cloudpickle-0.4.0 cloudpickle-0.4.1 dill-0.2.4 dill-0.2.7.1",
    "3.6": "cloudpickle-0.5.2 cloudpickle-0.6.1 dill-0.2.4 dill-0.2.8.2",
    "3.7": "cloudpickle-0.8.1 cloudpickle-1.2.2 cloudpickle-2.2.1 dill-0.3.1.1 dill-0.3.7",
    "3.8": "cloudpickle-1.2.2 cloudpickle-1.3.0 cloudpickle-1.6.0 dill-0.3.3 dill-0.3.7",
    "3.9": "cloudpickle-1.6.0",
    "3.10": "cloudpickle-1.6.0 cloudpickle-2.2.1",
}
OBJECTS = {
    "gym": ["gym-0.9.3", "gym-0.9.6", "gym-0.10.9", "gym-0.12.5", "gym-0.15.7", "gym-0.17.3"],
    "numpy": ["numpy-1.14.6", "numpy-1.17.5", "numpy-1.18.5"],
    "tensorflow": ["cloudpickle-0.5.6 gym-0.15.7", "cloudpickle-1.2.2 gym-0.15.7"],
}


def main() -> None:
    """Runs the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("pythons", nargs="+")
    options = parser.parse_args()
    ask = "import sys; print(*sys.version_info[:2], sep='.', end='')"
    pythons = {
        subprocess.check_output([each, "-c", ask], text=True): each for each in options.pythons
    }
    jobs = [
        ("functions", version, release, "write_functions.py", release.partition("-")[0])
        for version, releases in PICKLERS.items()
        for release in releases.split()
    ]
    jobs += [
        (kind, "3.7", releases, "write_objects.py", kind)
        for kind, choices in OBJECTS.items()
        for releases in choices
    ]
    for kind, version, releases, program, argument in jobs:
        label = f"{kind} {version} {releases}"
        with zipfile.ZipFile(ARCHIVE, "a", zipfile.ZIP_DEFLATED) as archive:
            if label in archive.namelist():
                continue
            folders = [install(pythons["3.7"], each, options.folder) for each in releases.split()]
            environment = {**os.environ, "PYTHONPATH": os.pathsep.join(folders)}
            with tempfile.NamedTemporaryFile() as file:
                command = [pythons[version], "-B", str(PROGRAMS / program), argument, file.name]
                subprocess.run(command, env=environment, check=True)
                archive.writestr(label, file.read())


def install(python: str, release: str, folder: Path) -> str:
    """Returns the folder that holds a release, given as `name-version`."""
    target = folder / release
    if not target.exists():
        options = ["install", "--no-deps", "--target", str(target), release.replace("-", "==")]
        subprocess.run([python, "-m", "pip", *options], check=True)
    return str(target)


if __name__ == "__main__":
    main()
