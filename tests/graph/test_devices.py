import os
from unittest import mock

import pytest

import tf_util as U
import tf_util.baselines as B
from tf_util.core.backend import tf


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("echo 'GPU 0: A'; echo 'GPU 1: B'", ["GPU 0: A", "GPU 1: B"]),
        ("echo 'no driver'; exit 9", []),
        (None, []),
    ],
)
def test_nvidia_smi_is_read(tmp_path, monkeypatch, script, expected):
    if script:
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert U.get_available_gpus() == expected


def test_device_names_are_listed_without_a_session(graph):
    with mock.patch.object(tf.config.experimental, "get_visible_devices", return_value="abc"):
        names = ["/device:GPU:0", "/device:GPU:1", "/device:GPU:2"]
        assert U.available_gpus() == B.get_available_gpus() == names
        assert B.get_available_gpus(tf.ConfigProto()) == names
        assert B.get_available_gpus(tf.ConfigProto(device_count={"GPU": 0})) == []
        one = tf.ConfigProto(gpu_options=tf.GPUOptions(visible_device_list="2"))
        assert B.get_available_gpus(one) == names[:1]
    assert U.get_session() is None


def test_listing_agrees_with_a_later_session(graph):
    listed = U.available_gpus()
    with U.make_session() as sess:
        assert len(listed) == sum(device.device_type == "GPU" for device in sess.list_devices())


def test_disable_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    U.disable_gpu()
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "-1"
