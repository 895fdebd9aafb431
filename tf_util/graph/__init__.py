"""The heart: sessions, copies, flat vectors, placeholders, functions and summaries."""
