from contextlib import ExitStack

import pytest
from gestures import settle

from netspec.designer.api import Api
from netspec.designer.server import serving
from netspec.designer.workspace import Workspace


@pytest.fixture
def serve():
    """Start the designer on loopback for a spec, and give its address."""
    with ExitStack() as stack:
        yield lambda path, **options: stack.enter_context(serving(path, **options))


@pytest.fixture
def api(car_path):
    return Api(Workspace(car_path.with_name("design.toml")))


@pytest.fixture
def visit(page, serve):
    def open_spec(path, **options):
        url = serve(path, **options)
        page.goto(url)
        settle(page)
        return url

    return open_spec
