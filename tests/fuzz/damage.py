"""Seeded damage to bytes, and to the values in a JSON document."""

_HUGE = [b"\xff" * 4, b"\xff" * 7 + b"\x7f", b"\0\0\0\x40", b"9" * 30, b"(" * 300, b"[" * 3000]
_VALUES = [None, -1, 2**70, 1e400, "", "import os", [], {}, [[[]]], {"type": "tensor"}, "__class__"]


def damage_bytes(data, rng):
    """Returns the data after one to three flips, cuts, insertions or repeats."""
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at, other = (rng.randrange(len(data) + 1) for _ in range(2))
        piece = rng.choice(
            [bytes([rng.randrange(256)])] * 4
            + [b"", rng.choice(_HUGE), data[other : other + rng.randrange(40)]]
        )
        end = rng.choice([at + len(piece)] * 6 + [at, at + rng.randrange(20), len(data)])
        data[at:end] = piece
    return bytes(data)


def damage_value(value, rng):
    """Returns the document with one value, at any depth, replaced."""
    if not value or not isinstance(value, (dict, list)) or rng.random() < 0.15:
        return rng.choice(_VALUES)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value = value.copy()
    value[key] = damage_value(value[key], rng)
    return value
