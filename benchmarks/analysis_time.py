"""How the time to analyse a flow graph grows from 1,000 blocks to 10,000, for several shapes of graph."""

import gc
import random
import time

from xdsl.dialects.test import TestTermOp
from xdsl.ir import Block, Region

from stretto.analysis.dominance import DominatorTree
from stretto.analysis.graph import FlowGraph
from stretto.analysis.intervals import Intervals
from stretto.analysis.loops import LoopForest

SIZES = (1_000, 10_000)
REPEATS = 7


def diamonds(node, count, rng):
    return [node + 1, node + 2] if node % 3 == 0 else [node + 3 - node % 3]


def loop_nests(node, count, rng):
    """Nests five deep, one after another."""
    return [node + 1, node - 2 * (node % 10 - 5) - 1] if node % 10 >= 5 else [node + 1]


def wide_switch(node, count, rng):
    return [1] if node != 1 else range(2, count)


def random_jumps(node, count, rng):
    """Irreducible nearly everywhere."""
    return [node + 1, max(1, node + rng.randint(-20, 20))]


def region_of(shape, count):
    rng, blocks = random.Random(0), [Block() for _ in range(count)]
    for node, block in enumerate(blocks):
        block.add_op(TestTermOp(successors=[blocks[to] for to in shape(node, count, rng) if 0 < to < count]))
    return Region(blocks)


def seconds(region):
    began = time.process_time()
    graph = FlowGraph(region)
    DominatorTree.of(graph), DominatorTree.post(graph), Intervals(graph).reducible, LoopForest(graph)
    return time.process_time() - began


def main():
    gc.disable()
    print(f"{'shape':14} {'1,000':>9} {'10,000':>9}  ratio")
    for shape in (diamonds, loop_nests, wide_switch, random_jumps):
        regions = [region_of(shape, size) for size in SIZES]
        small, large = (min(seconds(region) for _ in range(REPEATS)) for region in regions)
        print(f"{shape.__name__:14} {small * 1000:6.1f} ms {large * 1000:6.1f} ms  {large / small:5.1f}")


if __name__ == "__main__":
    main()
