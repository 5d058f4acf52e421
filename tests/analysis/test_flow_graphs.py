"""Dominators, intervals, loops and reducibility against their definitions, worked out by brute force."""

import random

from xdsl.dialects.test import TestTermOp as Jump
from xdsl.ir import Block, Region

from stretto.analysis.dominance import DominatorTree
from stretto.analysis.graph import FlowGraph
from stretto.analysis.intervals import Intervals
from stretto.analysis.loops import LoopForest


def random_graph(seed):
    """Self loops, doubled edges, unreachable blocks and branches to the entry all occur."""
    rng = random.Random(seed)
    blocks = [Block() for _ in range(rng.randint(1, 12))]
    for number, block in enumerate(blocks):
        targets = rng.choices(blocks, k=rng.choice((0, 0, 1, 1, 2))) + blocks[number + 1 :][: rng.random() < 0.85]
        block.add_op(Jump(successors=rng.sample(targets, len(targets))))
    return FlowGraph(Region(blocks))


def on_random_graphs(check):
    def test():
        for seed in range(400):
            print("seed", seed)
            check(random_graph(seed))

    return test


def successors(graph):
    return {block: set(block.last_op.successors) for block in graph.blocks}


def predecessors(edges):
    return {node: {before for before in edges if node in edges[before]} for node in edges}


def reached(edges, starts, avoiding=None):
    found = set(starts) - {avoiding}
    while more := {to for node in found for to in edges[node]} - found - {avoiding}:
        found |= more
    return found


def dominates(graph, above, below):
    return below not in reached(successors(graph), graph.blocks[:1], avoiding=above)


def intervals_by_definition(edges, entry):
    before, found, headers = predecessors(edges), {}, [entry]
    for header in headers:
        inside = {header}
        while more := {node for node in edges if node is not entry and before[node] <= inside} - inside:
            inside |= more
        found[header] = inside
        headers += [to for to in {to for node in inside for to in edges[node]} - inside if to not in headers]
    return found


def collapses_to_one_node(graph):
    """Hecht and Ullman's definition: drop self loops, and merge a node into its only predecessor."""
    edges = successors(graph)
    while True:
        edges = {node: targets - {node} for node, targets in edges.items()}
        lone = [(node, *own) for node, own in predecessors(edges).items() if len(own) == 1 and graph.number[node]]
        if not lone:
            return len(edges) == 1
        node, parent = lone[0]
        edges[parent] = edges[parent] - {node} | edges.pop(node)


@on_random_graphs
def test_dominators(graph):
    tree = DominatorTree.of(graph)
    for below in graph.blocks:
        above = {block for block in graph.blocks if dominates(graph, block, below)}
        assert above == {block for block in graph.blocks if tree.dominates(block, below)}
        nearest = [block for block in above - {below} if all(dominates(graph, each, block) for each in above - {below})]
        assert [tree.parent(below)] == (nearest or [None])


@on_random_graphs
def test_post_dominators(graph):
    tree, edges = DominatorTree.post(graph), successors(graph)
    exits, backwards = [block for block in edges if not edges[block]], predecessors(edges)
    can_leave = reached(backwards, exits)
    for later in graph.blocks:
        leave_without = reached(backwards, exits, avoiding=later)
        for block in graph.blocks:
            assert tree.dominates(later, block) == (block is later or block in can_leave - leave_without)


@on_random_graphs
def test_intervals_of_every_order(graph):
    intervals, edges = Intervals(graph), successors(graph)
    contents = {block: {block} for block in edges}
    for order in intervals.orders:
        expected = intervals_by_definition(edges, graph.blocks[0])
        contents = {header: set().union(*(contents[node] for node in nodes)) for header, nodes in expected.items()}
        assert {interval.header: set(interval.blocks) for interval in order} == contents
        targets = {header: {to for node in nodes for to in edges[node]} for header, nodes in expected.items()}
        edges = {header: targets[header] - nodes for header, nodes in expected.items()}
        for interval in order:
            assert interval.blocks[0] is interval.header
            assert interval.loops == (interval.header in targets[interval.header])
            assert {order[number].header for number in interval.successors} == edges[interval.header]
            assert {order[number].header for number in interval.predecessors} == predecessors(edges)[interval.header]
    assert len(intervals_by_definition(edges, graph.blocks[0])) == len(edges), "the sequence stops short of the limit"
    assert all(block in intervals.interval_of(block).blocks for block in graph.blocks)


@on_random_graphs
def test_reducibility(graph):
    assert Intervals(graph).reducible == collapses_to_one_node(graph)


@on_random_graphs
def test_loops_are_natural_loops(graph):
    forest, before = LoopForest(graph), predecessors(successors(graph))
    latches = {header: {block for block in before[header] if dominates(graph, header, block)} for header in before}
    for loop in forest.loops:
        assert loop.latches and set(loop.latches) <= latches[loop.header]
        assert set(loop.blocks) == {loop.header} | reached(before, loop.latches, avoiding=loop.header)
        around = [other for other in forest.loops if loop.header in other]
        assert loop.depth == len(around) and set(forest.loops_around(loop.header)) == set(around)
    if collapses_to_one_node(graph):
        found = {loop.header: set(loop.latches) for loop in forest.loops}
        assert found == {header: own for header, own in latches.items() if own}


def test_the_graphs_are_of_both_kinds():
    assert 60 < sum(collapses_to_one_node(random_graph(seed)) for seed in range(400)) < 340
