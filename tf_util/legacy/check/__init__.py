"""`tf-util check`: what the runner will and will not do for a code base."""
