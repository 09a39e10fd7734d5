from contextlib import ExitStack

import pytest

from netspec.designer.desk import Desk
from netspec.designer.home import Home
from netspec.designer.server import serving


@pytest.fixture
def serve():
    """Start the designer on loopback for a spec, and give its address."""
    with ExitStack() as stack:
        yield lambda path, **options: stack.enter_context(serving(path, **options))


@pytest.fixture
def desk(car_path):
    return Desk(Home(car_path.with_name("design.toml")))
