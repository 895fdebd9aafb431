"""`tensorflow.examples.tutorials.mnist.input_data`, with which most tutorials begin."""

from __future__ import annotations

import collections
import gzip
import os
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

Datasets = collections.namedtuple("Datasets", ["train", "validation", "test"])


class DataSet:
    """Images and labels, served in batches that are reshuffled at each epoch."""

    def __init__(self, images: np.ndarray, labels: np.ndarray) -> None:
        self.images, self.labels = images, labels
        self.num_examples = len(images)
        self.epochs_completed = 0
        self._rows_left = np.zeros(0, int)
        self._has_begun = False

    def next_batch(self, batch_size: int, shuffle: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Returns the next `batch_size` images and their labels."""
        if not self.num_examples:
            raise ValueError("This data set is empty.")
        while len(self._rows_left) < batch_size:
            epoch = (np.random.permutation if shuffle else np.arange)(self.num_examples)
            self._rows_left = np.concatenate([self._rows_left, epoch])
            self.epochs_completed += self._has_begun
            self._has_begun = True
        rows, self._rows_left = np.split(self._rows_left, [batch_size])
        return self.images[rows], self.labels[rows]


def read_data_sets(
    train_dir: str,
    *,
    one_hot: bool = False,
    dtype: Any = tf.float32,
    reshape: bool = True,
    validation_size: int = 5000,
) -> Datasets:
    """Reads MNIST's four `.gz` files from `train_dir`; unlike 1.x, it downloads nothing."""

    def read(part: str) -> tuple[np.ndarray, np.ndarray]:
        images = _read_idx(os.path.join(train_dir, f"{part}-images-idx3-ubyte.gz"))
        labels = _read_idx(os.path.join(train_dir, f"{part}-labels-idx1-ubyte.gz"))
        images = images.reshape(len(images), -1) if reshape else images[..., None]
        if tf.as_dtype(dtype) != tf.uint8:
            images = images.astype(np.float32) / 255
        return images, np.eye(10)[labels] if one_hot else labels

    images, labels = read("train")
    if not 0 <= validation_size <= len(images):
        raise ValueError(f"validation_size must be from 0 to {len(images)}, not {validation_size}.")
    return Datasets(
        DataSet(images[validation_size:], labels[validation_size:]),
        DataSet(images[:validation_size], labels[:validation_size]),
        DataSet(*read("t10k")),
    )


def _read_idx(path: str) -> np.ndarray:
    if not os.path.isfile(path):
        raise FileNotFoundError(
            f"tf-util does not download MNIST. Put its four .gz files, such as {path}, in place."
        )
    with gzip.open(path) as file:
        data = file.read()
    rank = data[3]
    shape = np.frombuffer(data, ">i4", rank, offset=4)
    return np.frombuffer(data, np.uint8, offset=4 + 4 * rank).reshape(shape).copy()
