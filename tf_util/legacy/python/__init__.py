"""Names that NumPy and the standard library have lost since Python 3.6."""
