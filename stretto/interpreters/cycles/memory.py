"""Caches, and the buffer in which stores wait."""

from collections import deque

from stretto.machines.schema import Cache, StoreToLoad


class CacheState:
    """A set-associative cache that evicts the line used longest ago."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._set_count = cache.size // (cache.ways * cache.line)
        self._sets: dict[int, list[int]] = {}
        self._last = -1

    def touch(self, address: int) -> int:
        """The cycles that this access loses."""
        line = address // self._cache.line
        if line == self._last:
            return 0
        self._last = line
        ways = self._sets.setdefault(line % self._set_count, [])
        hit = line in ways
        if hit:
            ways.remove(line)
        elif len(ways) == self._cache.ways:
            del ways[0]
        ways.append(line)
        return 0 if hit else self._cache.miss


class StoreBuffer:
    """The stores that a load could still run into. They leave in order, one a cycle."""

    def __init__(self, rule: StoreToLoad) -> None:
        self._rule = rule
        self._waiting: deque[tuple[int, int, int]] = deque()
        """The first cycle at which each may leave, its address and its width."""
        self._port_free = 0

    def store(self, cycle: int, address: int, width: int) -> None:
        self._drain(cycle)
        self._waiting.append((cycle + self._rule.window, address, width))

    def load(self, cycle: int, address: int, width: int) -> int:
        """The cycles that a load at `cycle` loses."""
        self._drain(cycle)
        if any(self._overlap(address, width, other, size) for _, other, size in self._waiting):
            self._waiting.clear()
            return self._rule.penalty
        if self._rule.held_by_loads:
            self._port_free = cycle + 1
        return 0

    def _drain(self, now: int) -> None:
        while self._waiting and (leaves := max(self._waiting[0][0], self._port_free)) < now:
            self._waiting.popleft()
            self._port_free = leaves + self._rule.held_by_loads

    def _overlap(self, address: int, width: int, other: int, size: int) -> bool:
        beyond_first = address + width - 1 - other
        if self._rule.alias_bytes:
            beyond_first %= self._rule.alias_bytes
        return 0 <= beyond_first < width + size - 1
