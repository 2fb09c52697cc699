"""What each node waits for in a build, where a failed test holds back everything downstream."""

from collections.abc import Mapping, Set
from functools import reduce
from operator import and_, or_

from crossdock.project.graph import Graph, parents_first
from crossdock.project.nodes import TEST_KINDS, NodeKind


def waits_for(graph: Graph, selected: Set[str], loaders: Mapping[str, str]) -> dict[str, list[str]]:
    """Includes unselected ancestors, which run nothing but pass on order and failure.

    `loaders` gives, for a source, the selected seed that fills its table.
    """
    nodes = graph.nodes
    if all(nodes[node_id].kind in TEST_KINDS for node_id in selected):
        return {node_id: [] for node_id in selected}
    parents = {node_id: graph.parents[node_id] for node_id in selected | graph.ancestors(selected)}
    # A seed whose hooks read the source already depends on it.
    parents |= {
        source: [seed]
        for source, seed in loaders.items()
        if source in parents and source not in graph.ancestors([seed])
    }
    waits = {node_id: list(own) for node_id, own in parents.items()}
    guarded = [node_id for node_id in parents if nodes[node_id].kind not in TEST_KINDS]
    own_tests: dict[str, list[str]] = {}
    shared_tests = []
    for test in sorted(selected):
        tested = parents[test]
        if nodes[test].kind is NodeKind.UNIT_TEST:
            # A unit test needs the model's inputs, and goes before the model.
            waits[test] = [parent for model in tested for parent in parents[model]]
            for model in tested:
                waits[model].append(test)
        elif nodes[test].kind is NodeKind.TEST and len(tested) == 1:
            own_tests.setdefault(tested[0], []).append(test)
        elif nodes[test].kind is NodeKind.TEST and tested:
            shared_tests.append(test)
    for node_id in guarded:
        waits[node_id] += [test for parent in parents[node_id] for test in own_tests.get(parent, ())]
    if shared_tests:
        _wait_for_shared_tests(waits, {node_id: list(parents[node_id]) for node_id in guarded}, shared_tests)
    return waits


def _wait_for_shared_tests(waits: dict[str, list[str]], parents: dict[str, list[str]], tests: list[str]) -> None:
    """A test of several nodes holds back the first nodes that are downstream of all of them.

    Sets of tests are bit masks, so that this stays one pass over the graph.
    """
    slots = range(max(len(waits[test]) for test in tests))
    tested_in_slot: list[dict[str, int]] = [{} for _ in slots]
    for bit, test in enumerate(tests):
        for slot in slots:
            parent = waits[test][slot % len(waits[test])]
            tested_in_slot[slot][parent] = tested_in_slot[slot].get(parent, 0) | 1 << bit
    upstream: dict[str, list[int]] = {}
    complete: dict[str, int] = {}
    for node_id in parents_first(parents):
        own = parents[node_id]
        upstream[node_id] = [
            reduce(or_, (upstream[parent][slot] | tested_in_slot[slot].get(parent, 0) for parent in own), 0)
            for slot in slots
        ]
        complete[node_id] = reduce(and_, upstream[node_id])
        new = complete[node_id] & ~reduce(or_, (complete[parent] for parent in own), 0)
        while new:
            bit = new.bit_length() - 1
            waits[node_id].append(tests[bit])
            new ^= 1 << bit
