"""Sessions, prepared calls, placeholders, scopes, copies, gradients and summaries."""
