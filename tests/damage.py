"""Seeded damage to files, for fuzz tests of readers."""

import random

from wsdgpu.core.errors import WsdError

SPLINTERS = [
    *(bytes([byte]) for byte in b"\"',;\t\r\n <>&/\\[]{}0-\0\xff"),
    *b"<head> </head> <!-- <![CDATA[ &#xD800; &#0; \\ud800 !! /nan /1e999 sep= null \xef\xbb\xbf \xc3\xa9".split(),
]


def read_damaged(path, read, rounds=400):
    """Give `read` damaged copies of a file, and yield what it returns. Any error but WsdError fails the test."""
    original = path.read_bytes()
    for seed in range(rounds):
        rng = random.Random(seed)
        data = bytearray(original)
        for _ in range(rng.randint(1, 3)):
            at, source = rng.randrange(len(data) + 1), rng.randrange(len(original))
            patch = rng.choice([b"", rng.choice(SPLINTERS), original[source : source + 20], rng.randbytes(1)])
            data[at : at + rng.choice([0, 0, 1, 1, 8, 200])] = patch
        path.write_bytes(data)
        try:
            yield read(path)
        except WsdError:
            continue
