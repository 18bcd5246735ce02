import pytest

import pinn.sand


@pytest.fixture(scope="session")
def laboratory(tmp_path_factory):
    """Synthetic tests on a sand that is not hypoplastic: nine drained, then four undrained."""
    paths = pinn.sand.write_synthetic_tests(tmp_path_factory.mktemp("laboratory"))
    return [pinn.sand.read_test(path) for path in paths]
