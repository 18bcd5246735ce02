import os
import shutil
import tempfile
from pathlib import Path

import pytest
from mpi4py import MPI


@pytest.fixture
def shared_path():
    """Like `tmp_path`, but the same folder on every rank."""
    comm = MPI.COMM_WORLD
    folder = comm.bcast(tempfile.mkdtemp() if comm.rank == 0 else None)
    yield Path(folder)
    comm.barrier()
    if comm.rank == 0:
        shutil.rmtree(folder)


@pytest.fixture(scope="session")
def public_data():
    """The folder of other people's files, which the project cannot ship."""
    if not os.environ.get("SFEM_DATA"):
        pytest.skip("SFEM_DATA does not name the folder of public data")
    return Path(os.environ["SFEM_DATA"])
