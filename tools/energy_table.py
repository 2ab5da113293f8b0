"""Prints src/shade/energy_table.h: fits to the light that a GGX lobe does not reflect.

With mu the cosine of the view, r the roughness and a = r^2, that light is M + (1 - f0) N, where

    M = k^2 s P(2 sqrt(s) - 1, 2 r - 1),                      k = a / (mu + a),
    N = (1 - M) (1 - (1 - mu)^5 + a (1 - 0.9 mu)^3 Q(2 s - 1, 2 sqrt(r) - 1)),
                                                              s = mu (1 + a) / (mu + a).

The factors carry the limits at grazing views and smooth surfaces, so that P and Q can be short
polynomials, which SIMD lanes evaluate without reading a table.
"""

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

Floats = NDArray[np.float64]

P_TERMS, Q_TERMS, MEAN_TERMS = (12, 8), (10, 8), 14
LEAST_ROUGHNESS = 0.001


def gauss_legendre(count: int) -> tuple[Floats, Floats]:
    """Nodes and weights on [0, 1]."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (nodes + 1) / 2, weights / 2


NODES, WEIGHTS = gauss_legendre(64)


def integrated(mu: float, roughness: float) -> tuple[float, float]:
    """M and N, over the visible normals by their azimuth and the tangent t of their tilt."""
    a = roughness**2
    azimuth = np.concatenate([NODES, 1 + NODES])[:, None] * np.pi / 2
    b = np.sqrt(1 - mu * mu) * np.cos(azimuth)
    clearing = np.where(b < 0, mu / (np.hypot(b, mu) + abs(b)), (np.hypot(b, mu) + b) / mu)

    def root(cosine: Floats | float) -> Floats:
        return np.asarray(np.sqrt(a * a + (1 - a * a) * cosine * cosine))

    def density(t: Floats) -> Floats:
        return np.asarray(4 * a * a * t * (mu + b * t) / ((a * a + t * t) ** 2 * (mu + root(mu))))

    span = np.arcsinh(clearing / a)
    t = a * np.sinh(span * NODES)
    share = density(t) * a * np.cosh(span * NODES) * span * WEIGHTS
    leaving, halfway = 2 * (mu + b * t) / (1 + t * t) - mu, (mu + b * t) / np.sqrt(1 + t * t)
    shadowed = mu * a * a * (1 - leaving**2) / (root(leaving) + leaving)
    shadowed /= leaving * root(mu) + mu * root(leaving)
    low, high = np.arctan(a * np.maximum(-b, 0) / mu), np.arctan(a / clearing)
    angle = low + (high - low) * NODES
    buried = density(a / np.tan(angle)) * a / np.sin(angle) ** 2 * (high - low) * WEIGHTS
    missed, passed = share * shadowed + buried, share * (1 - shadowed) * (1 - (1 - halfway) ** 5)
    both = np.concatenate([WEIGHTS, WEIGHTS]) / 2
    return float(both @ missed.sum(axis=1)), float(both @ passed.sum(axis=1))


def bases(mu: Floats, r: Floats) -> tuple[Floats, Floats]:
    """What each Chebyshev coefficient of P adds to M, and each of Q to N / (1 - M)."""
    a = r * r
    s = mu * (1 + a) / (mu + a)
    p = chebyshev.chebvander2d(2 * np.sqrt(s) - 1, 2 * r - 1, [n - 1 for n in P_TERMS])
    q = chebyshev.chebvander2d(2 * s - 1, 2 * np.sqrt(r) - 1, [n - 1 for n in Q_TERMS])
    return p * ((a / (mu + a)) ** 2 * s)[:, None], q * (a * (1 - 0.9 * mu) ** 3)[:, None]


def fit(basis: Floats, values: Floats, scale: Floats) -> Floats:
    """Nearly minimizes the largest error over `scale`, by Lawson's reweighting."""
    basis, values, weights = basis / scale[:, None], values / scale, np.ones(len(values))
    for _ in range(8):
        roots = np.sqrt(weights)
        coefficients = np.linalg.lstsq(basis * roots[:, None], values * roots, rcond=None)[0]
        errors = abs(basis @ coefficients - values)
        weights *= (errors + errors.mean()) / errors.mean()
    return np.asarray(coefficients)


def fit_curves() -> tuple[Floats, Floats]:
    places = []
    s = np.linspace(0.004, 1, 32) ** 2
    for r in np.linspace(LEAST_ROUGHNESS**0.5, 1, 40) ** 2:
        cosines = (s * r * r / (1 + r * r - s), np.geomspace(0.3 * r * r, 1, 24), NODES[4::3])
        places += [(min(mu, 1), r) for mu in np.concatenate(cosines)]
    mu, r = np.transpose(places)
    missed, passed = np.transpose([integrated(*place) for place in places])
    p_basis, q_basis = bases(mu, r)
    # Small values keep their sign if errors shrink with them.
    p = fit(p_basis, missed, np.minimum(1, 2000 * missed))
    rest = passed / (1 - missed) - 1 + (1 - mu) ** 5
    return p, fit(q_basis, rest, np.minimum(1, 2000 * passed))


def fit_means(p: Floats, q: Floats) -> tuple[Floats, Floats]:
    """The means of the fitted curves, that of M over a^2, as polynomials in 2 r^(1/4) - 1."""
    nodes, weights = gauss_legendre(400)
    roots = np.linspace(LEAST_ROUGHNESS**0.25, 1, 200)
    means = []
    for r in roots**4:
        span = np.arcsinh(1 / r**2)
        mu = r**2 * np.sinh(span * nodes)
        p_basis, q_basis = bases(mu, np.full_like(mu, r))
        missed = p_basis @ p
        passed = (1 - missed) * (1 - (1 - mu) ** 5 + q_basis @ q)
        share = 2 * mu * r**2 * np.cosh(span * nodes) * span * weights
        means.append((share @ missed / r**4, share @ passed))
    basis = chebyshev.chebvander(2 * roots - 1, MEAN_TERMS - 1)
    missed, passed = np.transpose(means)
    return fit(basis, missed, missed), fit(basis, passed, passed)


def to_powers(count: int) -> Floats:
    """Row k has the k-th Chebyshev polynomial by rising powers."""
    rows = [chebyshev.cheb2poly(row) for row in np.eye(count)]
    return np.array([np.pad(row, (0, count - len(row))) for row in rows])


def macro(name: str, table: Floats) -> str:
    lines = []
    for row in table:
        numbers = [f"{value:.8g}" for value in row]
        parts = [", ".join(numbers[first : first + 6]) for first in range(0, len(row), 6)]
        lines.append("    {" + ", \\\n     ".join(parts) + "}")
    return f"#define {name} {{ \\\n" + ", \\\n".join(lines) + "}"


def main() -> None:
    p, q = fit_curves()
    print("/* Made by tools/energy_table.py, which explains it. Powers rise along both axes. */")
    print("#ifndef RG_SHADE_ENERGY_TABLE_H\n#define RG_SHADE_ENERGY_TABLE_H\n")
    print(f"enum {{ MISSED_TERMS = {P_TERMS[0]}, PASSED_TERMS = {Q_TERMS[0]}, ", end="")
    print(f"ROUGHNESS_TERMS = {P_TERMS[1]}, MEAN_TERMS = {MEAN_TERMS} }};\n")
    print("/* clang-format off */")
    for name, table, (rows, columns) in (("MISSED", p, P_TERMS), ("PASSED", q, Q_TERMS)):
        powers = to_powers(rows).T @ table.reshape(rows, columns) @ to_powers(columns)
        print(macro(f"{name}_TABLE", powers))
    print(macro("MEAN_TABLE", np.array(fit_means(p, q)) @ to_powers(MEAN_TERMS)))
    print("/* clang-format on */\n\n#endif")


if __name__ == "__main__":
    main()
