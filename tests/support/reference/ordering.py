"""The orders of rows, and the repeats among them, with every row in memory."""

from collections import Counter

BITS = 2**64 - 1
GOLDEN = 0x9E3779B97F4A7C15


def _splitmix(seed, i):
    z = (seed + (i + 1) * GOLDEN) & BITS
    z = ((z ^ z >> 30) * 0xBF58476D1CE4E5B9) & BITS
    z = ((z ^ z >> 27) * 0x94D049BB133111EB) & BITS
    return z ^ z >> 31


def feistel(number, count):
    half = next(bits for bits in range(32) if 4**bits >= count)
    while True:
        left, right = divmod(number, 2**half)
        for seed in range(6):
            left, right = right, left ^ (_splitmix(seed, right) >> (64 - half))
        number = right * 2**half + left
        if number < count:
            return number


def order_by_content(keys):
    copies, hashes = Counter(), {}
    for row, key in enumerate(keys):
        if key:
            mixed = (copies[key] * GOLDEN) & BITS
            hashes[row] = key ^ mixed ^ mixed >> 29
            copies[key] += 1
    return sorted(hashes, key=hashes.get) + [row for row, key in enumerate(keys) if not key]


def originals(sketches):
    first, found = {}, []
    for row, sketch in enumerate(sketches):
        bands = [(b, *band) for b, band in enumerate(sketch.reshape(-1, 4)) if band.any()]
        earlier = {first.setdefault(band, row) for band in bands} - {row}
        alike = min((r for r in earlier if (sketches[r] == sketch).mean() >= 0.7), default=-1)
        found.append(found[alike] if alike >= 0 and found[alike] >= 0 else alike)
    return found
