"""PyTorch, eager, in float32."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import torch

from benchmarks.graphs import Task
from benchmarks.peers import compressed, too_sparse
from benchmarks.timing import CORES, Train

warnings.filterwarnings("ignore", "Sparse")
torch.set_flush_denormal(True)

_ACTIVATIONS = {"sigmoid": torch.sigmoid, "relu": torch.relu, "linear": lambda z: z}


def _floats(array: np.ndarray) -> torch.Tensor:
    return torch.tensor(np.ascontiguousarray(array), dtype=torch.float32)


def _dense(task: Task, steps: int) -> float:
    """Masked blocks over the nodes that each level reads, by autograd. Values are [node, row]."""
    dag, x, t, layers = task.dag, _floats(task.x.T), _floats(task.t.T), []
    for level in dag.levels():
        used, matrix = level.block()
        oldest = int(np.searchsorted(dag.bounds, used[0], "right")) - 1
        taken = (
            None if len(used) == level.first - dag.bounds[oldest] else torch.tensor(used - dag.bounds[oldest])
        )
        w, b = (_floats(each).requires_grad_() for each in (matrix, level.bias[:, None]))
        mask = None if matrix.all() else _floats(matrix != 0)
        layers.append((w, b, mask, oldest, taken, _ACTIVATIONS[level.activation]))

    def loss() -> torch.Tensor:
        values = [x]
        for w, b, mask, oldest, taken, activation in layers:
            read = torch.cat(values[oldest:]) if oldest < len(values) - 1 else values[-1]
            read = read if taken is None else read.index_select(0, taken)
            values.append(activation(torch.addmm(b, w if mask is None else w * mask, read)))
        return torch.nn.functional.mse_loss(values[-1], t, reduction="sum") / (2 * len(task.x))

    rule = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam}[task.optimizer]
    optimizer = rule([each for layer in layers for each in layer[:2]], task.rate, fused=True)
    for _ in range(steps):
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()
    return loss().item()


class _Lookups:
    """The edges from the inputs, for rows that are mostly 0. The weights into a group are one row of a table."""

    def __init__(self, task: Task, rows: int) -> None:
        dag, self.rows = task.dag, rows
        self.size = int(np.gcd.reduce(np.diff(dag.bounds[1:])))
        taken, targets, pointers = compressed(dag.source, dag.target, 0, dag.inputs)
        self.w = _floats(dag.weight[taken]).view(-1, self.size)
        self.group = torch.tensor((targets[:: self.size] - dag.inputs) // self.size).long()
        self.start = torch.tensor(pointers // self.size).long()
        self.by_group = torch.zeros((dag.nodes - dag.inputs) // self.size, rows, self.size)
        self.w.grad = torch.zeros_like(self.w)

    def sums(self, x: torch.Tensor, out: torch.Tensor) -> None:
        feature, row = x.indices()
        counts = self.start[feature + 1] - self.start[feature]
        cell = torch.repeat_interleave(counts)
        shift = self.start[feature + 1] - counts.cumsum(0)
        self.taken = shift.index_select(0, cell) + torch.arange(len(cell))
        self.place = self.group.index_select(0, self.taken) * self.rows + row.index_select(0, cell)
        self.values = x.values().index_select(0, cell)[:, None]
        self._add(self.by_group.view(-1, self.size), self.place, self.w.index_select(0, self.taken))
        out.view(-1, self.size, self.rows).copy_(self.by_group.transpose(1, 2))

    def gradient(self, deltas: torch.Tensor) -> None:
        self.by_group.copy_(deltas.view(-1, self.size, self.rows).transpose(1, 2))
        self._add(self.w.grad, self.taken, self.by_group.view(-1, self.size).index_select(0, self.place))

    def _add(self, table: torch.Tensor, at: torch.Tensor, amounts: torch.Tensor) -> None:
        cells = (at * self.size)[:, None] + torch.arange(self.size)
        table.view(-1).zero_().scatter_add_(0, cells.view(-1), amounts.mul_(self.values).view(-1))


def _sparse(task: Task, steps: int, *, skips_zeros: bool = False) -> float:
    """CSR products on sigmoids, in place. The backward pass is written out, since autograd copies at each level."""
    dag, rows = task.dag, task.batch or len(task.x)
    lookups = _Lookups(task, rows) if skips_zeros else None
    if lookups:
        inner = dag.source >= dag.inputs
        dag = replace(dag, source=dag.source[inner], target=dag.target[inner], weight=dag.weight[inner])
    w, b = _floats(dag.weight), _floats(dag.bias[:, None])
    batches = [
        (_floats(task.x[at : at + rows].T), _floats(task.t[at : at + rows].T))
        for at in range(0, len(task.x), rows)
    ]
    values, deltas = torch.zeros(2, dag.nodes, rows)
    values[: dag.inputs] = batches[0][0]
    batches = [(x.to_sparse(), t) for x, t in batches] if lookups else batches
    adam = (
        torch.optim.Adam([w, b, lookups.w] if lookups else [w, b], task.rate, fused=True)
        if task.optimizer == "adam"
        else None
    )

    def matrix(
        row: np.ndarray, column: np.ndarray, first: int, stop: int
    ) -> tuple[torch.Tensor, torch.Tensor]:
        taken, columns, pointers = map(torch.tensor, compressed(row, column, first, stop))
        return torch.sparse_csr_tensor(pointers, columns, w[taken], (stop - first, dag.nodes)), taken

    spans = list(pairwise(dag.bounds[1:]))
    ahead = [(*matrix(dag.target, dag.source, i, j), values[i:j], b[i:j]) for i, j in spans]
    back = [(*matrix(dag.source, dag.target, i, j), values[i:j], deltas[i:j]) for i, j in spans[-2::-1]]
    pattern, _ = matrix(dag.target, dag.source, 0, dag.nodes)

    def forward(x: torch.Tensor) -> torch.Tensor:
        if lookups:
            lookups.sums(x, values[dag.inputs :])
        elif task.batch:
            values[: dag.inputs] = x
        for block, taken, y, bias in ahead:
            torch.index_select(w, 0, taken, out=block.values())
            torch.sigmoid(torch.addmm(bias + y if lookups else bias, block, values), out=y)
        return y

    sigmoid_backward = torch.ops.aten.sigmoid_backward.grad_input
    for x, t in steps * batches:
        y = forward(x)
        sigmoid_backward((y - t) / rows, y, grad_input=deltas[-dag.outputs :])
        for block, taken, y, delta in back:
            torch.index_select(w, 0, taken, out=block.values())
            sigmoid_backward(block @ deltas, y, grad_input=delta)
        by_w = torch.sparse.sampled_addmm(pattern, deltas, values.T, beta=0).values()
        by_b = deltas.sum(1, keepdim=True)
        if lookups:
            lookups.gradient(deltas[dag.inputs :])
        if adam:
            w.grad, b.grad = by_w, by_b
            adam.step()
        else:
            w.sub_(by_w, alpha=task.rate)
            b.sub_(by_b, alpha=task.rate)
    return sum((forward(x) - t).square().sum().item() for x, t in batches) / (2 * len(task.x))


def forms(task: Task) -> dict[str, Train | str]:
    def on(threads: int, form: Callable[[Task, int], float], steps: int) -> float:
        torch.set_num_threads(threads)
        return form(task, steps)

    found = {}
    for threads in sorted({1, CORES}):
        name = "PyTorch {}" + (", one thread" if threads < CORES else "")
        found[name.format("dense")] = too_sparse(task.dag) or partial(on, threads, _dense)
        if task.dag.hidden == "sigmoid":
            found[name.format("CSR")] = partial(on, threads, _sparse)
        if task.dag.hidden == "sigmoid" and task.optimizer == "adam" and np.mean(task.x == 0) > 0.5:
            found[name.format("CSR and lookups")] = partial(on, threads, partial(_sparse, skips_zeros=True))
    return found
