"""The laws on their own."""

from functools import partial

import numpy as np
import pytest

import sfem_dolfinx as sfem
from sfem_dolfinx.materials import mandel
from sfem_dolfinx.materials.plane_stress import plane_stress_step

ELASTICITY = {"E": 210e3, "nu": 0.3}
LAWS = [
    sfem.Elastic(**ELASTICITY),
    sfem.Hencky(**ELASTICITY, yield_stress=240.0, exponent=0.1),
    sfem.VonMises(**ELASTICITY, yield_stress=240.0),
    sfem.VonMises(**ELASTICITY, yield_stress=240.0, hardening=2e3),
    sfem.VonMises(**ELASTICITY, hardening=[(0, 240), (0.002, 300), (0.01, 320)]),
]


def strains(seed, count=200):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(count, 6)) * 10 ** rng.uniform(-4.5, -2, (count, 1))


@pytest.mark.parametrize("plane_stress", [False, True])
@pytest.mark.parametrize("law", LAWS, ids=repr)
def test_tangent_is_the_derivative_of_the_step(law, plane_stress):
    step = partial(plane_stress_step, law) if plane_stress else law.step
    rest = np.zeros((200, 6))
    stress, state, _ = step(strains(0), rest, law.initial_state(rest))
    tangent = step(strains(1), stress, state)[2]
    for column, h in enumerate(1e-9 * np.eye(6)):
        ahead, behind = (step(strains(1) + sign * h, stress, state)[0] for sign in (1, -1))
        np.testing.assert_allclose(
            (ahead - behind) / 2e-9, tangent[:, :, column], atol=1e-5 * law.E
        )


@pytest.mark.parametrize("law", LAWS, ids=repr)
def test_laws_are_isotropic_and_survive_description(law):
    rotation, rest = (
        np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0],
        np.zeros((200, 6)),
    )

    def turned(vectors):
        return mandel.from_tensor(rotation @ mandel.to_tensor(vectors) @ rotation.T)

    twin = sfem.Material.from_description(law.describe())
    stress = law.step(strains(0), rest, law.initial_state(rest))[0]
    found = twin.step(turned(strains(0)), rest, law.initial_state(rest))[0]
    np.testing.assert_allclose(found, turned(stress), atol=1e-9)


@pytest.mark.parametrize("law", LAWS[:2], ids=repr)
def test_the_networks_residual_vanishes_on_the_solvers_step(law):
    rest = np.zeros((200, 6))
    stress = law.step(strains(0), rest, law.initial_state(rest))[0]
    np.testing.assert_allclose(law.residual(strains(0), stress), 0, atol=1e-13)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (partial(sfem.Elastic, E=-1, nu=0.3), "E must be"),
        (partial(sfem.Elastic, E=1, nu=0.5), "nu must be"),
        (partial(sfem.Elastic, E=np.nan, nu=0.3), "E must be finite"),
        (partial(sfem.Elastic, E=1, mu=1), "Give E and nu, or lmbda and mu"),
        (partial(sfem.Elastic, lmbda=-1, mu=1), "lmbda must be"),
        (partial(sfem.Hencky, **ELASTICITY, yield_stress=1, exponent=2), "exponent must be"),
        (partial(sfem.VonMises, **ELASTICITY), "yield_stress must be"),
        (partial(sfem.VonMises, **ELASTICITY, hardening=[(0, 2), (1, 1)]), "never fall"),
    ],
)
def test_impossible_constants_are_refused(build, cause):
    with pytest.raises(ValueError, match=cause):
        build()
