"""Closed-form solutions, as functions of points (n, d) that give `PointValues`."""

import numpy as np
from scipy.integrate import cumulative_simpson
from scipy.optimize import brentq

import sfem_dolfinx as sfem


def hooke(material, plane, displacement):
    """The elastic state of a displacement, an analytic function of x (d, n) that gives d rows."""

    def exact(points):
        points = np.atleast_2d(np.asarray(points, dtype=float))
        count, dim = points.shape
        u = np.array(displacement(points.T)).T
        gradient = np.zeros((count, 3, 3))
        for axis, step in enumerate(1e-30j * np.eye(dim)):  # The complex step has no round-off.
            gradient[:, :dim, axis] = np.array(displacement((points + step).T)).T.imag / 1e-30
        if plane == "axisymmetric":
            gradient[:, 2, 2] = u[:, 0] / points[:, 0]
        if plane == "stress":
            gradient[:, 2, 2] = -material.nu / (1 - material.nu) * np.einsum("nii->n", gradient)
        strain = (gradient + gradient.mT) / 2
        volume = np.einsum("nii->n", strain)[:, None, None] * np.eye(3)
        return sfem.PointValues(u, material.lmbda * volume + 2 * material.mu * strain, strain, {})

    return exact


def kirsch(material, radius, tension):
    """An infinite plate in plane stress with a hole, pulled along x."""
    kappa = (3 - material.nu) / (1 + material.nu)

    def displacement(x):
        r = np.sqrt(x[0] ** 2 + x[1] ** 2)
        cos, sin, a = x[0] / r, x[1] / r, radius / r
        cos3, sin3 = 4 * cos**3 - 3 * cos, 3 * sin - 4 * sin**3
        ux = (kappa + 1) * cos / a + 2 * a * ((1 + kappa) * cos + cos3) - 2 * a**3 * cos3
        uy = (kappa - 3) * sin / a + 2 * a * ((1 - kappa) * sin + sin3) - 2 * a**3 * sin3
        return tension * radius / (8 * material.mu) * np.array([ux, uy])

    return hooke(material, "stress", displacement)


def lame(material, plane, inner, outer, pressure):
    """A thick cylinder in plane strain under internal pressure."""
    mean = pressure * inner**2 / (outer**2 - inner**2)

    def displacement(x):
        radial = x * np.array([[1], [plane != "axisymmetric"]])
        r2 = (radial**2).sum(axis=0)
        return radial * mean / (2 * material.mu) * (1 - 2 * material.nu + outer**2 / r2)

    return hooke(material, plane, displacement)


def hill(yield_stress, inner, outer, pressure, r):
    """The radial and hoop stress at radii `r` of a partly plastic thick cylinder."""
    k = yield_stress / np.sqrt(3)
    front = brentq(
        lambda c: k * (2 * np.log(c / inner) + 1 - (c / outer) ** 2) - pressure, inner, outer
    )
    radial = np.where(
        r < front, 2 * k * np.log(r / inner) - pressure, k * front**2 * (outer**-2 - r**-2)
    )
    return radial, radial + 2 * k * np.minimum(1, (front / r) ** 2)


def column(material, weight, height):
    """A `Hencky` column in plane stress between rollers, pulled up by `weight` per volume."""
    E, nu, limit, m = material.E, material.nu, material.yield_stress, material.exponent

    def strains(sxx, syy):
        equivalent = np.maximum(np.sqrt(sxx**2 - sxx * syy + syy**2), limit)
        uniaxial = limit / E * (1 - m + m * (equivalent / limit) ** (1 / m))
        flow = uniaxial / equivalent - 1 / E
        normal = np.array([sxx, syy, 0 * sxx])
        mean = normal.mean(axis=0)
        return ((1 + nu) * normal - 3 * nu * mean) / E + 1.5 * flow * (normal - mean)

    def state(y):
        syy = weight * (height - y)
        low, high = 0 * syy, syy.copy()
        for _ in range(60):  # Bisection for the σxx that keeps εxx zero.
            sxx = (low + high) / 2
            wide = strains(sxx, syy)[0] > 0
            low, high = np.where(wide, low, sxx), np.where(wide, sxx, high)
        return np.array([sxx, syy, 0 * syy]), strains(sxx, syy)

    heights = np.linspace(0, height, 20_001)
    lifts = cumulative_simpson(state(heights)[1][1], x=heights, initial=0)

    def exact(points):
        y = np.atleast_2d(np.asarray(points, dtype=float))[:, 1]
        stress, strain = (normal.T[:, None] * np.eye(3) for normal in state(y))
        u = np.column_stack([0 * y, np.interp(y, heights, lifts)])
        return sfem.PointValues(u, stress, strain, {})

    return exact
