"""Operands at which arithmetic tends to go wrong, as bit patterns."""

import struct

_REALS = (0.0, 1.0, 0.5, 1.5, 2.5, 3.0, 0.1, 1e-7, 2.0**24 + 2, 2.0**31, 2.0**31 - 0.5, 2.0**32, 2.0**63, 2.0**64, 1e30)
_EXTREMES = {
    32: (1, 0x007FFFFF, 0x00800000, 0x3F800001, 0x3F7FFFFF, 0x7F7FFFFF, 0x7F800000, 0x7FC00000, 0x7FC12345),
    64: (
        1,
        (1 << 52) - 1,
        1 << 52,
        0x3FF << 52 | 1,
        (0x3FF << 52) - 1,
        (0x7FF << 52) - 1,
        0x7FF << 52,
        0x7FF8 << 48 | 9,
    ),
}


def integer(random, bits=64):
    edge = 1 << random.choice((0, 1, 5, 6, 7, 8, 11, 15, 24, 31, 32, 53, 63, bits - 1))
    near = random.choice((1, -1)) * edge + random.choice((-1, 0, 0, 1))
    return random.choice((near, near, random.getrandbits(bits), random.randint(-3, bits + 1))) % (1 << bits)


def real(random, bits):
    number = random.choice((random.choice(_REALS), random.uniform(0, 4)))
    plain = int.from_bytes(struct.pack("<f" if bits == 32 else "<d", number), "little")
    return random.choice((plain, plain, random.choice(_EXTREMES[bits]))) | random.getrandbits(1) << (bits - 1)
