"""Feed-forward and recurrent networks as neat-python's `export_network_json` writes them."""

from math import sqrt
from typing import Any

from netspec.errors import listed, quoted
from netspec.formats.draft import Draft, finite, refusal
from netspec.formats.simulators.units import STEPS, Function, Sum, Unit, as_activation, assembled, scaled
from netspec.spec.text import Document

_LIMIT = 60.0
"""neat-python clips the argument of most functions to this. Where one is flat by then, that changes nothing."""
_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772


def _elu(unit: Unit, z: Sum, alpha: float = 1.0) -> Sum:
    return unit("relu", z) + (unit("exp", -unit("relu", -z)) - 1) * alpha


def _inverse(unit: Unit, z: Sum) -> Sum:
    """0 at 0."""
    z = unit("linear", z)
    is_zero = unit("step", -unit("abs", z))
    return unit("reciprocal", z + is_zero) - is_zero


_ACTIVATIONS: dict[str, Function] = {
    "sigmoid": scaled("sigmoid", 5),
    "tanh": scaled("tanh", 2.5),
    "gauss": scaled("gaussian", sqrt(10)),
    "relu": scaled("relu"),
    "abs": scaled("abs"),
    "identity": scaled("linear"),
    "sin": lambda unit, z: unit("sin", unit.clamped(z * 5, -_LIMIT, _LIMIT)),
    "softplus": lambda unit, z: unit("softplus", -unit.at_least(z * -5, -_LIMIT)) * 0.2,
    "exp": lambda unit, z: unit("exp", unit.clamped(z, -_LIMIT, _LIMIT)),
    "log": lambda unit, z: unit("log", unit.at_least(z, 1e-7)),
    "clamped": lambda unit, z: unit.clamped(z, -1, 1),
    "hat": lambda unit, z: unit("relu", -unit("abs", z) + 1),
    "lelu": lambda unit, z: unit("relu", z) - unit("relu", -z) * 0.005,
    "elu": _elu,
    "selu": lambda unit, z: _elu(unit, z, _SELU_ALPHA) * _SELU_SCALE,
    "inv": _inverse,
    "square": lambda unit, z: unit.product(z, z),
    "cube": lambda unit, z: unit.product(z, z, z),
}
_AGGREGATIONS: dict[str, Function] = {
    "sum": lambda unit, z: z,
    "mean": lambda unit, z: z * (1 / max(len(z.weights), 1)),
    "product": lambda unit, z: unit("linear", z, "product") if z.weights else z + 1,
    "min": lambda unit, z: unit("linear", z, "min") if z.weights else z,
    "max": lambda unit, z: unit("linear", z, "max") if z.weights else z,
}


def draft(data: dict[str, Any]) -> Draft:
    """Inputs are x1, x2, ... and outputs y1, y2, ... in neat-python's order; node 7 is h7."""
    if (kind := data["network_type"]) not in ("feedforward", "recurrent"):
        message = f"a {quoted(kind)} network runs in continuous time, which netspec cannot represent"
        raise refusal(message, 'it reads "feedforward" and "recurrent" ones')
    topology = _get(data, "topology", dict)
    inputs, outputs = (_ids(_get(topology, key, list)) for key in ("input_keys", "output_keys"))
    listed_nodes = _get(data, "nodes", list)
    nodes = dict(zip(_ids([_get(node, "id", int) for node in listed_nodes]), listed_nodes, strict=True))
    names = {key: f"h{key}" for key in nodes} | {key: f"x{k}" for k, key in enumerate(inputs, 1)}
    names |= {key: f"y{k}" for k, key in enumerate(_ids(inputs + outputs)[len(inputs) :], 1)}
    sources: dict[int, dict[str, float]] = {key: {} for key in nodes if key not in inputs}
    for link in _get(data, "connections", list):
        source, target = _get(link, "from", int), _get(link, "to", int)
        what = f"the connection from {source} to {target}"
        if not _get(link, "enabled", bool):
            continue
        if kind == "recurrent":  # a node that nothing feeds is not listed
            names.setdefault(source, f"h{source}")
        if source not in names or target not in sources:
            raise refusal(f"{what} leaves no node, or enters none")
        if names[source] in sources[target]:
            raise refusal(f"{what} is given more than once")
        sources[target][names[source]] = finite(link.get("weight"), f"the weight of {what}")
    activations: Document | None = {} if kind == "recurrent" else None
    units = [
        _unit(Unit(names[key]), nodes[key], Sum(weights), activations) for key, weights in sources.items()
    ]
    idle = [name for key, name in names.items() if key not in nodes and key not in inputs]
    notes = [f"neat-python never works out {listed(idle)}, and so it stays 0."] if idle else []
    units += [(Unit(name), Sum()) for name in idle]
    tables: Document = {}
    if activations is not None:
        tables = {"loops": {}} | ({"activations": activations} if activations else {})
        notes.append(STEPS.format("one call of `activate`, after `reset`"))
    ends = [{names[key]: dict[str, Any]() for key in keys} for keys in (inputs, outputs)]
    return assembled(ends[0], units, ends[1], "", notes, **tables)


def _get(table: Any, key: str, kind: type) -> Any:
    if not isinstance(table, dict) or type(table.get(key)) is not kind:
        raise refusal(f"is not as neat-python writes it: {quoted(key)} is missing, or is no {kind.__name__}")
    return table[key]


def _ids(keys: list[Any]) -> list[int]:
    if not all(type(key) is int for key in keys) or len(set(keys)) < len(keys):
        raise refusal("the ids of nodes must be whole numbers, each used once")
    return keys


def _unit(unit: Unit, node: dict[str, Any], z: Sum, activations: Document | None) -> tuple[Unit, Sum]:
    """A recurrent unit takes one step, so it must be one node. It adds any formula that it needs to `activations`."""

    def function(key: str, known: dict[str, Function]) -> Function:
        about = _get(node, key, dict)
        if _get(about, "name", str) not in known or about.get("custom"):
            message = f"node {node['id']} has the {'custom ' * bool(about.get('custom'))}{key} {quoted(about['name'])}"
            raise refusal(f"{message}, which netspec cannot represent", f"it has {listed(list(known), 20)}")
        return known[about["name"]]

    bias, response = (
        finite(node.get(key), f"the {key} of node {node['id']}") for key in ("bias", "response")
    )
    aggregate, activate = function("aggregation", _AGGREGATIONS), function("activation", _ACTIVATIONS)
    if activations is None:
        return unit, activate(unit, aggregate(unit, z) * response + bias)
    activation, steepness, formula = as_activation(activate)
    if formula:
        activations[activation := f"neat_{node['activation']['name']}"] = formula
    combine, factor = node["aggregation"]["name"], response * steepness
    if combine in ("sum", "mean") or not z.weights:
        return unit, unit(activation, aggregate(unit, z) * factor + bias * steepness)
    if combine == "product":
        z = Sum({source: w * (1 if at else factor) for at, (source, w) in enumerate(z.weights.items())})
    else:
        z, combine = z * factor, combine if factor >= 0 else {"min": "max", "max": "min"}[combine]
    return unit, unit(activation, z + bias * steepness, combine)
