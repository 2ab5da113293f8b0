"""The standard transforms in NumPy and float64. Points are [3, N], and NaN discards one."""

import numpy as np
from numpy import arctan2, cos, exp, floor, log, pi, sin, sqrt, where
from scipy.spatial.transform import Rotation

_random = np.random.default_rng(5)


def turn(degrees):
    return Rotation.from_euler("xyz", np.ravel(degrees), degrees=True).as_matrix()


def pcg(*arguments):
    words = [
        np.float32(a).view(np.uint32) for a in np.broadcast_arrays(*map(np.atleast_1d, arguments))
    ]
    m = np.uint32(1664525)
    a, b, *rest = (word * m + np.uint32(1013904223) for word in words)
    if rest:
        a = a + b * rest[0]
        b = b + rest[0] * a
        c = rest[0] + a * b
        a = (a ^ a >> 16) + (b ^ b >> 16) * (c ^ c >> 16)
    for _ in range(0 if rest else 2):
        a = a + m * b
        b = b + m * a
        a, b = a ^ a >> 16, b ^ b >> 16
    return (a & 0x7FFFFF) / 2**23


def _crop_cylinder(p, k, xi):
    across = np.hypot(p[0], p[1])
    beyond = [across > k.Radius, p[2] > k.Zmax, p[2] < k.Zmin]
    kept = np.all([~b | (xi() < k.Hull) for b in beyond], 0) & ((sum(beyond) < 2) | (xi() < k.Edge))
    clamped = [*(p[:2] * np.minimum(k.Radius / across, 1)), p[2].clip(k.Zmin, k.Zmax)]
    return where(kept, clamped, np.nan)


def _klein(u, v):
    c, s, w = cos(u), sin(u), cos(v)
    even, odd = 3 - 3 * c**2 - 48 * c**4 + 48 * c**6, 5 * c - 5 * c**3 - 80 * c**5 + 80 * c**7
    return [
        -2 / 15 * c * (3 * w + s * (-30 + 90 * c**4 - 60 * c**6 + 5 * c * w)),
        -1 / 15 * s * (w * even - 60 * s + w * s * odd),
        2 / 15 * (3 + 5 * c * s) * sin(v),
    ]


def expected(name, p, k):
    """`k` has the parameters as attributes, with vectors as [3, 1]."""
    (x, y, z), r = p, np.linalg.norm(p, axis=0)

    def xi():
        return _random.random(len(x))

    u, v = xi(), xi()
    ball = _random.normal(size=p.shape)
    ball /= np.linalg.norm(ball, axis=0)

    def julia():
        t = (arctan2(x, y) + 2 * pi * floor(abs(k.Power) * u)) / k.Power
        size = (x * x + y * y) ** (k.Distance / (2 * k.Power))
        return [size * cos(t), size * sin(t), k.Y_scale * z]

    def wedge():
        a = arctan2(y, x) + k.Swirl * r
        b = a * (1 - k.Angle * k.Count / 2 / pi) + k.Angle * floor(k.Count * a / 2 / pi + 0.5)
        return (r + k.Hole) * np.array([cos(b), sin(b), z])

    def oscilloscope():
        s = np.hypot(x, z)
        reach = k.Separation + k.Amplitude * exp(-k.Damping * s) * cos(2 * pi * k.Frequency * s)
        return [x, where(abs(y) <= reach, -y, y), z]

    def blocks():
        b = floor(p[:2] / k.gridsize)
        height = pcg(*(np.float32(k.seed) * np.float32(b))) - xi() ** k.power
        return [*(k.gridsize * (b + k.blocksize * (np.array([u, v]) - 0.5))), k.height * height]

    def flow():
        i, a = k.flow_inclination * pi**2 / 180, k.flow_azimuth * 2 * pi**2 / 180
        b = np.float32(floor(k.pattern_width * p))
        cell = np.float32(k.seed) * (b + 2 - 4 * np.float32(pcg(k.seed, b)))
        along = np.c_[[sin(i) * cos(a), sin(i) * sin(a), cos(i)]]
        return p + k.flow_length * u**k.power * pcg(*cell) * along

    def cuboid():
        q = p.clip(k.Min, k.Max)
        chance = np.array([k.Inside, k.Faces, k.Edges, 0])[(q != p).sum(0)]
        return where(u < chance, q, np.nan)

    def strip(t=2 * pi * u):
        w = k.v_mult * (v - 0.5)
        return [(1 + w * cos(t / 2)) * cos(t), (1 + w * cos(t / 2)) * sin(t), w * sin(t / 2)]

    def umbilic(s=2 * pi * u - pi, t=2 * pi * v - pi):
        a = 7 + cos(s / 3 - 2 * t) + 2 * cos(s / 3 + t)
        return [a * sin(s), a * cos(s), sin(s / 3 - 2 * t) + 2 * sin(s / 3 + t)]

    def ikeda():
        turned = k.U * (x + 1j * y) * exp(1j * (0.4 - 6 / (1 + x * x + y * y)))
        return [1 + turned.real, turned.imag, z]

    def mira():
        def g(t):
            return k.A * t + 2 * (1 - k.A) * t * t / (1 + t * t)

        return [first := y + k.A * (1 - k.B * y * y) + g(x), g(first) - x, z]

    def lorenz():
        a, b, c = q = k.Scale * p
        return q + 0.001 * np.array([k.Sigma * (b - a), a * (k.Rho - c) - b, a * b - k.Beta * c])

    def ssa():
        rho, a, b = r ** (2 * k.RadialPower), k.Power * arctan2(y, x), k.Power * np.arccos(z / r)
        w = rho**k.Power * np.array([cos(a) * sin(b), -sin(a) * sin(b), -cos(b)])
        return k.Delta * ((k.Lambda + k.Alpha * rho + k.Beta * (p * w).sum(0)) * p + k.Gamma * w)

    s, t = 2 * pi * u, pi * v / 2
    formulas = {
        "Affine": lambda: k.Translate + k.Scale * (turn(k.Rotate) @ p),
        "Translate": lambda: p + k.Translate,
        "Rotate Euler": lambda: turn(k.EulerAngles).T @ p,
        "Scale Center": lambda: k.Center + k.Scale * (p - k.Center),
        "Möbius": lambda: k.B + k.Alpha * turn(k.R).T @ (p - k.A),
        "Möbius Pow2": lambda: k.B + k.Alpha * turn(k.R).T @ (p - k.A) / ((p - k.A) ** 2).sum(0),
        "Spherical": lambda: p / (k.Radius * r**2 + k.Offset),
        "Sinusoidal": lambda: sin(p),
        "Bent": lambda: where(p < 0, p * np.c_[[2, 0.5, 2]], p),
        "Horseshoe": lambda: np.array([x * x - y * y, 2 * x * y, z]) / r,
        "Cross": lambda: p / np.hypot(x * x - y * y, z * z - y * y),
        "Cylinder": lambda: [x / (d := 0.5 + (x * x + z * z) / (2 * k.Radius)), y, z / d],
        "Loonie": lambda: where(r < k.Radius, p * sqrt(k.Radius**2 / r**2 - k.Strength), p),
        "Scry": lambda: p / (r * (r * r + k.Scale)),
        "JuliaNxy": julia,
        "Wedge": wedge,
        "Waves": lambda: k.Mult * (p + k.Scale * sin(k.Freq * p[[1, 2, 0]])),
        "Splits": lambda: p + where(p >= 0, k.Split, -k.Split),
        "Rectangles": lambda: 2 * k.Size * (floor(p / k.Size) + 1) - p,
        "Checks": lambda: p + k.Offset * (-1.0) ** floor(k.Size * p + 0.5).sum(0),
        "Grid points": lambda: k.gridsize * floor(k.spread * p / k.gridsize + 0.5),
        "Oscilloscope": oscilloscope,
        "Flatten": lambda: p * np.c_[[1, 1, 0]],
        "Depth Translate": lambda: [x, y, k.Mult * log(2) + 0 * z],
        "Rand blocks": blocks,
        "Pixel flow": flow,
        "Crop Sphere": lambda: where(
            u < where(r > k.Radius, k.Hull, k.Inside), p * np.minimum(k.Radius / r, 1), np.nan
        ),
        "Crop Cylinder": lambda: _crop_cylinder(p, k, xi),
        "Crop Cuboid": cuboid,
        "Cube": lambda: [0.5 - xi() for _ in range(3)],
        "Sphere": lambda: k.Radius * (1 - k.Fill + k.Fill * np.cbrt(u)) * ball,
        "Gaussian Blur": lambda: k.Radius * sqrt(-2 * log(u)) * ball,
        "Möbius-strip": strip,
        "Roman": lambda: (
            cos(t) * np.array([sin(t) * sin(s), sin(t) * cos(s), cos(t) * sin(2 * s) / 2])
        ),
        "Umbilic torus": umbilic,
        "Klein bottle": lambda: _klein(2 * pi * u, 2 * pi * v),
        "Clifford": lambda: [
            sin(k.A * y) + k.B * cos(k.A * x),
            sin(k.C * z) + k.D * cos(k.C * y),
            sin(k.E * x) + k.F * cos(k.E * z),
        ],
        "pdj": lambda: [
            sin(k.A * y) - cos(k.B * x),
            sin(k.C * z) - cos(k.D * y),
            sin(k.E * x) - cos(k.F * z),
        ],
        "Hénon": lambda: [k.A - y * y - k.B * z, x, y],
        "Lozi": lambda: [1 - k.A * abs(x) - k.B * y, x, z],
        "Hopalong": lambda: [y - np.sign(x) * sqrt(abs(k.B * x - k.C)), k.A - x, z],
        "Ikeda": ikeda,
        "Tinkerbell": lambda: [x * x - y * y + k.A * x + k.B * y, 2 * x * y + k.C * x + k.D * y, z],
        "Mira": mira,
        "Lorenz": lorenz,
        "SSA": ssa,
    }
    with np.errstate(invalid="ignore"):
        return np.array(formulas[name]())
