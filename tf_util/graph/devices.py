"""Listing and hiding GPUs. Nothing here allocates GPU memory."""

from __future__ import annotations

import os
import subprocess

from tf_util.core.backend import tf


def get_available_gpus() -> list[str]:
    """Returns the lines of `nvidia-smi -L`, or `[]` if that is missing or fails.

    In `tf_util.baselines`, this name gives TensorFlow's device names instead.
    """
    try:
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return []
    return [line for line in listing.stdout.splitlines() if line.strip()]


def available_gpus() -> list[str]:
    """Returns TensorFlow's names for the GPUs that it can use, such as `/device:GPU:0`."""
    # `list_local_devices` would create the devices, claim their memory and cancel allow_growth.
    visible = tf.config.experimental.get_visible_devices("GPU")
    return [f"/device:GPU:{index}" for index in range(len(visible))]


def disable_gpu() -> None:
    """Hides all GPUs from this process and its children. Call it before the first session."""
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
