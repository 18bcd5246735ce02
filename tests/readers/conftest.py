import warnings
from contextlib import contextmanager

import pytest
from mpi4py import MPI


@pytest.fixture(autouse=True)
def no_unexpected_warning():
    """Checked afterwards, since a warning raised as an error would stop only rank 0."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    assert not [str(w.message) for w in caught if w.category is UserWarning]


@pytest.fixture
def warns():
    """Like `pytest.warns`, for what rank 0 alone says."""

    @contextmanager
    def expect(pattern):
        if MPI.COMM_WORLD.rank:
            yield
        else:
            with pytest.warns(UserWarning, match=pattern):
                yield

    return expect
