import pytest


@pytest.fixture(params=["numpy", "compiled"])
def engine(request):
    """A network with loops is never unrolled."""
    return request.param
