"""What a reader calls a node."""

from netspec.model.model import Model


def label_of(model: Model, name: str) -> str:
    """The `label` of a node or a group, else its name. A member that has its group's label is told apart."""
    graph = model.graph
    if name in graph.entries:
        return graph.entries[name].settings.label or name
    if (node := graph.index.get(name)) is None or not (label := graph.settings(node).label):
        return name
    return f"{label}[{graph.label(node)}]" if label == graph.entry(node).settings.label else label
