import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from netspec.engine.threads import one_blas_thread


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_blas_is_held_until_the_last_of_overlapping_fits_ends():
    with threadpool_limits(2, "blas"):
        if (before := blas_threads()) != {2}:
            pytest.skip("this BLAS has no threads to hold")
        first = one_blas_thread()
        first.__enter__()
        with one_blas_thread():
            first.__exit__(None, None, None)
            assert 1 in blas_threads()
        assert blas_threads() == before
