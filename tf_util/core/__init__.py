"""What every other part builds on: TensorFlow itself, types, caches and graph inspection."""
