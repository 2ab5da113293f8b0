"""Draws the field around a metal screen, as rays alone give it and with the diffracted wave, and
compares it with Sommerfeld's exact solution, for which it needs SciPy."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.special import erfc

import raygrad as rg

FREQUENCY = 299792458.0  # so that a wavelength is 1 m
K = 2 * np.pi
ARRIVING = np.radians(60)
FAR = 1e7  # the source's distance, at which its wave is plane
SCREEN = rg.wave.Wedge(start=(0, 0, -1), end=(0, 0, 1), n0=(0, 1, 0), n1=(0, -1, 0))


def plane_wave(radius: np.ndarray, angle: np.ndarray) -> np.ndarray:
    return np.exp(1j * K * radius * np.cos(angle))


def rays(radius: np.ndarray, azimuth: np.ndarray) -> np.ndarray:
    """The direct and the reflected wave, with E along the edge."""
    direct, image = azimuth - ARRIVING, azimuth + ARRIVING
    return plane_wave(radius, direct) * (direct < np.pi) - plane_wave(radius, image) * (
        image <= np.pi
    )


def diffracted(radius: np.ndarray, azimuth: np.ndarray) -> np.ndarray:
    source = FAR * np.array([np.cos(ARRIVING), np.sin(ARRIVING), 0])
    target = np.stack([radius * np.cos(azimuth), radius * np.sin(azimuth), 0 * azimuth], axis=-1)
    metal = rg.wave.Materials.perfect_conductor()
    path = rg.wave.wedge_field(source, target, SCREEN, FREQUENCY, metal)
    return path.field_vector[..., 2] * 4 * np.pi * FAR  # relative to the field at the edge


def sommerfeld(radius: np.ndarray, azimuth: np.ndarray) -> np.ndarray:
    direct, image = (
        plane_wave(radius, angle) * erfc(-np.sqrt(2j * K * radius) * np.cos(angle / 2)) / 2
        for angle in (azimuth - ARRIVING, azimuth + ARRIVING)
    )
    return direct - image


def main(picture: Path) -> None:
    x, y = np.meshgrid(*[np.linspace(-6, 6, 240)] * 2)
    plane = np.hypot(x, y), np.arctan2(y, x) % (2 * np.pi)
    total = rays(*plane) + diffracted(*plane)
    error = abs(total - sommerfeld(*plane)).max()
    print(f"The largest difference from Sommerfeld's field is {error:.1e} of the incident wave.")
    assert error < 1e-5

    figure = Figure(figsize=(10.5, 3.2), dpi=90, layout="constrained")
    *maps, plot = figure.subplots(1, 3, width_ratios=(1, 1, 1.6))
    for panel, field, title in zip(
        maps, (rays(*plane), total), ("Rays alone", "With wedge_field"), strict=True
    ):
        panel.imshow(field.real, "RdBu", vmin=-2.2, vmax=2.2, origin="lower", extent=(-6, 6, -6, 6))
        panel.plot((0, 6), (0, 0), "k", linewidth=2.5)
        panel.set(title=title, xlabel="wavelengths")
    degrees = np.arange(0.25, 360, 0.5)
    circle = np.full_like(degrees, 5), np.radians(degrees)
    plot.plot(degrees, abs(sommerfeld(*circle)), color="0.75", linewidth=4, label="Sommerfeld")
    plot.plot(
        degrees,
        abs(rays(*circle) + diffracted(*circle)),
        "C0",
        linewidth=1,
        label="with wedge_field",
    )
    plot.plot(degrees, abs(rays(*circle)), "C3--", linewidth=0.8, label="rays alone")
    plot.set(title="|E| at 5 wavelengths", xlabel="degrees from the screen", xlim=(0, 360))
    plot.legend(frameon=False)
    figure.savefig(picture)


if __name__ == "__main__":
    main(Path("half_plane.png"))
