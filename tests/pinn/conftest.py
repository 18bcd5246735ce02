import pytest

import pinn
from benchmarks import reference


@pytest.fixture
def briefly(monkeypatch):
    """Stops training soon after the narrow first stage."""
    monkeypatch.setattr("pinn.training.rounds.STAGES", ((9, 8), (10, 2)))


@pytest.fixture(scope="session")
def tube():
    return reference.thick_cylinder(3.0)


@pytest.fixture(scope="session")
def tube_fields(tube):
    return tube.model().solve().fields()


@pytest.fixture(scope="session")
def tube_surrogate(tube_fields):
    return pinn.fit(tube_fields, tolerance=1e-3)
