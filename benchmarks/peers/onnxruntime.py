"""onnxruntime in float64, on all rows at once, and on pieces that stay in the cache."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from benchmarks.graphs import Dag
from benchmarks.timing import CORES

_PIECE = 4096


def blockwise(dag: Dag) -> bytes:
    """One product for each level of sigmoids, from `x` as [row, input]. Values are [node, row]."""
    steps, constants, values = [helper.make_node("Transpose", ["x"], ["y"])], [], ["y"]
    for at, level in enumerate(dag.levels()):
        matrix = np.zeros((level.size, level.first))
        matrix[level.target, level.source] = level.weight
        constants += map(numpy_helper.from_array, (matrix, level.bias[:, None]), (f"w{at}", f"b{at}"))
        steps += [
            helper.make_node("Concat", values, [f"read{at}"], axis=0),
            helper.make_node("Gemm", [f"w{at}", f"read{at}", f"b{at}"], [f"z{at}"]),
            helper.make_node("Sigmoid", [f"z{at}"], [f"y{at}"]),
        ]
        values.append(f"y{at}")
    x = helper.make_tensor_value_info("x", TensorProto.DOUBLE, ["rows", dag.inputs])
    y = helper.make_tensor_value_info(values[-1], TensorProto.DOUBLE, [dag.outputs, "rows"])
    graph = helper.make_graph(steps, "blocks", [x], [y], constants)
    return helper.make_model(
        graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]
    ).SerializeToString()


def forms(model: bytes, feed: dict[str, np.ndarray]) -> dict[str, Callable[[], np.ndarray]]:
    def session(threads: int) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    shared, single, pool = session(CORES), session(1), ThreadPoolExecutor(CORES)
    firsts = range(0, len(next(iter(feed.values()))), _PIECE)

    def piece(first: int) -> np.ndarray:
        return single.run(None, {name: rows[first : first + _PIECE] for name, rows in feed.items()})[
            0
        ].ravel()

    return {
        "whole": lambda: shared.run(None, feed)[0].ravel(),
        "in pieces": lambda: np.concatenate(list(pool.map(piece, firsts))),
    }
