"""Waves in plain NumPy and float64, by other routes than the library's."""

import numpy as np

LIGHT, EPS0 = 299792458.0, 8.8541878128e-12
F = 3.5e9
WAVELENGTH = LIGHT / F


def unit(v):
    return v / np.linalg.norm(v, axis=-1, keepdims=True)


def decibels(amplitude):
    return 20 * np.log10(abs(amplitude))


def by_transfer_matrices(layers, cosine, frequency):
    """(r_te, r_tm, t_te, t_tm) of layers (eps_r, sigma, mu_r, thickness), by Abeles's method."""
    terms = []
    for is_tm in (False, True):
        product = np.eye(2, dtype=complex)
        for eps_r, sigma, mu_r, thickness in layers:
            eta = eps_r - 1j * sigma / (2 * np.pi * frequency * EPS0)
            g = np.sqrt(mu_r * eta - 1 + cosine**2)
            y, phase = g / (eta if is_tm else mu_r), 2 * np.pi * frequency / LIGHT * g * thickness
            product = product @ [
                [np.cos(phase), 1j * np.sin(phase) / y],
                [1j * y * np.sin(phase), np.cos(phase)],
            ]
        b, c = product @ [1, cosine]
        terms.append(((cosine * b - c) / (cosine * b + c), 2 * cosine / (cosine * b + c)))
    return terms[0][0], terms[1][0], terms[0][1], terms[1][1]


def at_wall(field, direction, normal, layers, frequency, transmits=False):
    """The new field and direction, through the s and p vectors themselves."""
    facing = direction @ normal
    terms = by_transfer_matrices(layers[::-1] if facing > 0 else layers, abs(facing), frequency)
    out = direction if transmits else direction - 2 * facing * normal
    s = unit(np.cross(normal, direction))
    te, tm = terms[2:] if transmits else terms[:2]
    return te * (field @ s) * s + tm * (field @ np.cross(s, direction)) * np.cross(s, out), out


def free_space(length, frequency):
    return (
        LIGHT / frequency / (4 * np.pi * length) * np.exp(-2j * np.pi * frequency / LIGHT * length)
    )
