"""Finds the loops of a control-flow graph, and the registers that are live at each node."""

from __future__ import annotations

from heapq import heappop, heappush

from kernelwright.ptx.flow.liveness import Liveness, Use
from kernelwright.ptx.flow.program import Loop, Node, Unsupported

MAX_LOOP_NESTING = 16


def structure(entry: Node) -> tuple[list[Node | Loop], Liveness[Node, int]]:
    """The reachable nodes as nested loops, in source order where the edges allow it."""
    nodes, latches = _search(entry)
    liveness = Liveness({node: _uses(node) for node in nodes}, lambda node: node.successors)
    predecessors: dict[Node, list[Node]] = {node: [] for node in nodes}
    for node in nodes:
        node.live = tuple(sorted(liveness.at_start[node]))
        for successor in node.successors:
            predecessors[successor].append(node)
    members = {head: _loop_members(head, latches[head], predecessors, entry) for head in latches}
    return _ordered(entry, set(nodes), members, 0), liveness


def _search(entry: Node) -> tuple[list[Node], dict[Node, list[Node]]]:
    """The nodes in post-order, and for each loop's head the nodes that jump back to it."""
    finished: list[Node] = []
    latches: dict[Node, list[Node]] = {}
    is_open = {entry: True}
    stack = [(entry, iter(entry.successors))]
    while stack:
        node, remaining = stack[-1]
        for successor in remaining:
            if successor not in is_open:
                is_open[successor] = True
                stack.append((successor, iter(successor.successors)))
                break
            if is_open[successor]:
                latches.setdefault(successor, []).append(node)
        else:
            is_open[node] = False
            finished.append(node)
            stack.pop()
    return finished, latches


def _loop_members(
    head: Node, latches: list[Node], predecessors: dict[Node, list[Node]], entry: Node
) -> set[Node]:
    members, waiting = {head}, list(latches)
    while waiting:
        node = waiting.pop()
        if node not in members:
            if node is entry:
                raise Unsupported("a loop is entered other than at its head", head.offset)
            members.add(node)
            waiting += predecessors[node]
    return members


def _ordered(first: Node, nodes: set[Node], loops: dict[Node, set[Node]], depth: int) -> list[Node | Loop]:
    """A topological order of a region, in which each inner loop counts as one node."""
    if depth > MAX_LOOP_NESTING:
        raise Unsupported(f"loops nest more than {MAX_LOOP_NESTING} deep", first.offset)

    def inside(node: Node) -> set[Node]:
        return loops[node] if node in loops and node is not first else {node}

    following: dict[Node, list[Node]] = {}
    ways_in: dict[Node, int] = {}
    waiting = [first]
    while waiting:
        node = waiting.pop()
        own = inside(node)
        targets = {successor for member in own for successor in member.successors}
        following[node] = [t for t in targets if t in nodes and t not in own and t is not first]
        for target in following[node]:
            if target not in ways_in:
                waiting.append(target)
            ways_in[target] = ways_in.get(target, 0) + 1
    body: list[Node | Loop] = []
    ready = [(first.number, first)]
    while ready:
        _, node = heappop(ready)
        body.append(_loop(node, loops, depth) if node in loops and node is not first else node)
        for target in following[node]:
            ways_in[target] -= 1
            if not ways_in[target]:
                heappush(ready, (target.number, target))
    return body


def _loop(head: Node, loops: dict[Node, set[Node]], depth: int) -> Loop:
    steps = [step for node in loops[head] for step in node.steps]
    written = {target for step in steps for target in step.targets}
    carried = tuple([register for register in head.live if register in written])
    return Loop(head, _ordered(head, loops[head], loops, depth + 1), carried, len(steps) + len(loops[head]))


def _uses(node: Node) -> list[Use[int]]:
    return [
        (step.targets, step.sources if step.guard is None else (*step.sources, *step.targets, step.guard))
        for step in node.steps
    ]
