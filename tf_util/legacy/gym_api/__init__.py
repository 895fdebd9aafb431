"""gym as it was from 0.9 to 0.21, patched onto gym 0.22."""
