"""Recovers the materials of a room's walls from noisy measurements of its channels."""

from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

import raygrad as rg

#: Relative permittivity and conductivity in S/m.
TRUTH = {"floor": (5.2, 0.12), "ceiling": (1.6, 0.02), "walls": (3.9, 0.05), "window": (6.4, 0.25)}
SUBCARRIERS, NOISE = np.linspace(-2e8, 2e8, 32), 0.03


def office() -> rg.radio.Scene:
    """Thick walls, whose inner echoes would otherwise give the fit many local minima."""
    scene, box = rg.radio.Scene(frequency=3.5e9), rg.shapes.box((8, 5, 3))
    middles = box.vertices[box.faces].mean(axis=1)
    parts = np.select(
        [middles[:, 2] < -1.4, middles[:, 2] > 1.4, middles[:, 1] > 2.4],
        ["floor", "ceiling", "window"],
        "walls",
    )
    for name in TRUTH:
        mesh = rg.Mesh(box.vertices, box.faces[parts == name])
        scene.add(name, mesh, rg.radio.Material(thickness=np.inf))
    return scene


def respond(scene: rg.radio.Scene, paths: rg.radio.Paths, values: torch.Tensor) -> torch.Tensor:
    for name, (permittivity, conductivity) in zip(TRUTH, values, strict=True):
        scene.materials[name].relative_permittivity = permittivity
        scene.materials[name].conductivity = conductivity
    return paths.evaluate().cfr(SUBCARRIERS)


def main(picture: Path) -> None:
    scene, both = office(), rg.radio.AntennaArray(polarization="VH")
    desks = np.random.default_rng(0).uniform([-3.5, -2, -1], [3.5, 2, 0], (12, 3))
    ends = rg.radio.Transmitter([-3, 1, 1], array=both), rg.radio.Receiver(desks, array=both)
    paths = rg.radio.paths(scene, *ends, max_depth=2, transmission=False, exhaustive=True)

    truth = torch.tensor(list(TRUTH.values()))
    clean = respond(scene, paths, truth)
    size = clean.abs().square().mean().sqrt()
    noise = torch.randn(clean.shape, dtype=clean.dtype, generator=torch.Generator().manual_seed(0))
    measured = clean + NOISE * size * noise

    # Logarithms keep both values positive, and alike in scale.
    logarithms = torch.tensor([[3.0, 0.08]] * len(TRUTH)).log().requires_grad_()
    optimizer = torch.optim.LBFGS([logarithms], max_iter=40, line_search_fn="strong_wolfe")
    history = []

    def misfit() -> torch.Tensor:
        optimizer.zero_grad()
        loss = ((respond(scene, paths, logarithms.exp()) - measured) / size).abs().square().mean()
        (100 * loss).backward()
        history.append(logarithms.detach().exp().numpy())
        return 100 * loss

    optimizer.step(misfit)
    found = logarithms.detach().exp()

    figure = Figure(figsize=(10, 4), layout="constrained")
    labels = ("relative permittivity", "conductivity (S/m)")
    for column, (axes, label) in enumerate(zip(figure.subplots(1, 2), labels, strict=True)):
        for row, name in enumerate(TRUTH):
            axes.plot([step[row, column] for step in history], color=f"C{row}", label=name)
            axes.axhline(truth[row, column].item(), color=f"C{row}", linestyle=":")
        axes.set(xlabel="evaluation", ylabel=label)
    axes.legend(title="dotted: the truth")
    figure.savefig(picture)

    for name, (permittivity, conductivity) in zip(TRUTH, found.tolist(), strict=True):
        print(f"{name}: permittivity {permittivity:.2f}, conductivity {conductivity:.3f} S/m")
    assert torch.allclose(found[:, 0], truth[:, 0], rtol=0.02)
    assert torch.allclose(found[:, 1], truth[:, 1], atol=0.015)


if __name__ == "__main__":
    main(Path("recover_wall_materials.png"))
