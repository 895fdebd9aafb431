"""What the runner supplies: a file or a folder for each library, listed in `legacy/table.py`."""
