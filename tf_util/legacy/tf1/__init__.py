"""TensorFlow 1.x, as the program sees it."""
