"""FANN through ctypes: per-row backprop of layers of sigmoids, in float64, on one thread."""

import ctypes
from ctypes import c_double, c_float, c_uint, c_void_p
from ctypes.util import find_library

import numpy as np

from benchmarks.graphs import Task

if not (_path := find_library("doublefann")):
    raise ImportError("no libdoublefann")
_fann = ctypes.CDLL(_path)
_fann.fann_create_standard_array.restype = _fann.fann_create_train.restype = c_void_p
_fann.fann_test_data.restype = c_float

NAME = "FANN"
_SIGMOID, _INCREMENTAL, _PLAIN_ERROR = 3, 0, 0
_CONNECTION = np.dtype([("source", "u4"), ("target", "u4"), ("weight", "f8")])


class _Data(ctypes.Structure):
    _fields_ = (
        ("error", ctypes.c_int),
        ("log", c_void_p),
        ("message", c_void_p),
        ("sizes", c_uint * 3),
        ("input", ctypes.POINTER(ctypes.POINTER(c_double))),
        ("output", ctypes.POINTER(ctypes.POINTER(c_double))),
    )


def train(task: Task, epochs: int) -> float:
    dag, sizes = task.dag, np.diff(task.dag.bounds).astype(np.uint32)
    net = c_void_p(_fann.fann_create_standard_array(len(sizes), sizes.ctypes))
    _fann.fann_set_activation_function_hidden(net, _SIGMOID)  # at the default steepness, the usual sigmoid
    _fann.fann_set_activation_function_output(net, _SIGMOID)
    _fann.fann_set_training_algorithm(net, _INCREMENTAL)
    _fann.fann_set_train_error_function(net, _PLAIN_ERROR)
    _fann.fann_set_learning_rate(net, c_float(task.rate))

    # FANN lists each node's weights and then its bias.
    links = np.zeros(_fann.fann_get_total_connections(net), _CONNECTION)
    _fann.fann_get_connection_array(net, links.ctypes)
    links["weight"] = np.concatenate([np.c_[level.block()[1], level.bias].ravel() for level in dag.levels()])
    _fann.fann_set_weight_array(net, links.ctypes, len(links))

    data = c_void_p(_fann.fann_create_train(len(task.x), dag.inputs, dag.outputs))
    fields = _Data.from_address(data.value)
    for rows, given in ((fields.input, task.x), (fields.output, task.t)):
        np.ctypeslib.as_array(rows[0], given.shape)[:] = given
    _fann.fann_train_on_data(net, data, epochs, 0, c_float(-1))
    loss = _fann.fann_test_data(net, data) * dag.outputs / 2
    _fann.fann_destroy_train(data)
    _fann.fann_destroy(net)
    return loss
