"""Embeddings and losses for sequences, from `tf.contrib.layers` and both `seq2seq` packages."""

from __future__ import annotations

from typing import Any, Sequence

import tensorflow.compat.v1 as tf
import tf_slim

_TINY = 1e-12  # What 1.x added to a total weight, which may be 0.


def embed_sequence(
    ids: Any,
    vocab_size: int | None = None,
    embed_dim: int | None = None,
    unique: bool = False,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    scope: Any = None,
    reuse: Any = None,
) -> Any:
    """Maps `[batch, time]` ids to `[batch, time, embed_dim]` rows of `embeddings`."""
    del unique  # It only saved network traffic.
    with tf.variable_scope(scope, "EmbedSequence", [ids], reuse=reuse):
        embeddings = tf_slim.model_variable(
            "embeddings",
            [vocab_size, embed_dim] if vocab_size and embed_dim else None,
            initializer=initializer,
            regularizer=regularizer,
            trainable=trainable,
        )
        return tf.nn.embedding_lookup(embeddings, ids)


def sequence_loss(
    logits: Any,
    targets: Any,
    weights: Any,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    softmax_loss_function: Any = None,
    name: str | None = None,
) -> Any:
    """Returns the weighted mean cross-entropy of `[batch, time, classes]` over the chosen axes."""
    cross_entropy = softmax_loss_function or tf.nn.sparse_softmax_cross_entropy_with_logits
    with tf.name_scope(name, "sequence_loss"):
        rows = tf.reshape(logits, [-1, tf.shape(logits)[-1]])
        losses = cross_entropy(labels=tf.reshape(targets, [-1]), logits=rows)
        losses = tf.reshape(losses, tf.shape(weights)) * weights
        axes = [0] * average_across_batch + [1] * average_across_timesteps
        if not axes:
            return losses
        return tf.div_no_nan(tf.reduce_sum(losses, axes), tf.reduce_sum(weights, axes))


def sequence_loss_by_example(
    logits: Sequence[Any],
    targets: Sequence[Any],
    weights: Sequence[Any],
    average_across_timesteps: bool = True,
    softmax_loss_function: Any = None,
    name: str | None = None,
) -> Any:
    """Returns the weighted cross-entropy of each example, from lists with an item per step."""
    if not len(logits) == len(targets) == len(weights):
        raise ValueError("logits, targets and weights must have one length.")
    cross_entropy = softmax_loss_function or tf.nn.sparse_softmax_cross_entropy_with_logits
    with tf.name_scope(name, "sequence_loss_by_example"):
        total = tf.add_n(
            [
                weight * cross_entropy(labels=tf.reshape(target, [-1]), logits=scores)
                for scores, target, weight in zip(logits, targets, weights)
            ]
        )
        return total / (tf.add_n(list(weights)) + _TINY) if average_across_timesteps else total
