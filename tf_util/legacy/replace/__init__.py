"""`--replace`: serves tf_util in place of a program's own copy."""
