"""Pictures of networks: diagrams from a networkx graph and, in `renderer.plots`, plots from arrays."""

from renderer.diagrams import Diagram, diagram
from renderer.errors import RenderError
from renderer.options import Options

__all__ = ["Diagram", "Options", "RenderError", "diagram"]
