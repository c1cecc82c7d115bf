#!/usr/bin/env python3
"""Record a small network in training with TensorFlow: record_tensorflow.py LOGDIR STEPS"""

import sys
from typing import Any

import tensorflow as tf


def main(logdir: str, steps: str) -> None:
    weights = [tf.Variable(tf.random.normal([32, 32]) / 6) for _ in range(24)]
    batches = iter(tf.data.Dataset.from_tensors(tf.ones([8, 32])).repeat().prefetch(2))

    @tf.function
    def train_step(x: Any) -> None:
        with tf.GradientTape() as tape:
            for index, weight in enumerate(weights):
                with tf.name_scope(f"layer{index}"):
                    x = tf.nn.relu(x @ weight) + x
            loss = tf.reduce_mean(x**2)
        for weight, gradient in zip(weights, tape.gradient(loss, weights), strict=True):
            weight.assign_sub(1e-6 * gradient)

    train_step(next(batches))
    with tf.profiler.experimental.Profile(logdir):
        for step in range(int(steps)):
            with tf.profiler.experimental.Trace("train", step_num=step, _r=1):
                train_step(next(batches))


if __name__ == "__main__":
    main(*sys.argv[1:])
