"""A scene of Sionna RT as ours, and the paths of both, for tests and benchmarks."""

from dataclasses import dataclass

import numpy as np

import raygrad as rg

FREQUENCY = 3.5e9


@dataclass
class Links:
    """Flat paths from one transmitter, by receiver and delay."""

    rx: np.ndarray
    tau: np.ndarray
    transfer: np.ndarray
    interactions: np.ndarray
    vertices: np.ndarray


class SharedScene:
    def __init__(self, name, dtype=np.float32):
        import sionna.rt as rt

        self.rt, self.solver = rt, rt.PathSolver()
        self.peer = rt.load_scene(getattr(rt.scene, name))
        self.peer.frequency = FREQUENCY
        array = rt.PlanarArray(num_rows=1, num_cols=1, pattern="iso", polarization="VH")
        self.peer.tx_array = self.peer.rx_array = array
        objects = list(self.peer.objects.values())
        meshes = [
            rg.Mesh(
                np.array(o.mi_mesh.vertex_positions_buffer(), dtype).reshape(-1, 3),
                np.array(o.mi_mesh.faces_buffer()).reshape(-1, 3),
            )
            for o in objects
        ]
        self.scene = rg.Scene(meshes)
        self.material_id = np.repeat(
            np.arange(len(meshes), dtype=np.int32), [len(m.faces) for m in meshes]
        )
        eps_r, sigma, thickness = (
            np.array([getattr(o.radio_material, name)[0] for o in objects], dtype)
            for name in ("relative_permittivity", "conductivity", "thickness")
        )
        self.materials = rg.wave.Materials(eps_r, sigma, None, thickness)

    def place(self, transmitter, receivers):
        self.ends = np.float32(transmitter), np.float32(receivers).reshape(-1, 3)
        for name in [*self.peer.transmitters, *self.peer.receivers]:
            self.peer.remove(name)
        self.peer.add(self.rt.Transmitter("tx", self.ends[0].tolist()))
        for k, position in enumerate(self.ends[1]):
            self.peer.add(self.rt.Receiver(f"rx{k}", position.tolist()))

    def ours(self, **options):
        walls = (FREQUENCY, self.materials, self.material_id)
        return self.scene.trace_paths(*self.ends, *walls, thin_walls=True, **options)

    def theirs(self, **options):
        paths = self.solver(self.peer, **options)
        a = paths.a[0].numpy() + 1j * paths.a[1].numpy()
        rx, slot = np.nonzero(paths.valid.numpy()[:, 0])
        tau = paths.tau.numpy()[rx, 0, slot]
        order = np.lexsort((tau, rx))
        rx, slot = rx[order], slot[order]
        steps = (
            np.moveaxis(x.numpy(), 0, 3)[rx, 0, slot] for x in (paths.interactions, paths.vertices)
        )
        return Links(rx, tau[order], a[rx, :, 0, :, slot], *steps)


def partners(theirs, ours):
    """For each of their paths, ours with the same interactions and nearest vertices, or -1."""
    found = np.full(len(theirs.rx), -1)
    firsts = np.searchsorted(ours.rx, np.arange(theirs.rx.max(initial=0) + 2))
    for k, rx in enumerate(theirs.rx):
        rows = np.arange(firsts[rx], firsts[rx + 1])
        rows = rows[(ours.interactions[rows] == theirs.interactions[k]).all(axis=1)]
        apart = (ours.vertices[rows] - theirs.vertices[k]) * (theirs.interactions[k] > 0)[:, None]
        apart = np.abs(apart).max(axis=(1, 2), initial=0)
        if len(rows) and apart.min() < 0.05:
            found[k] = rows[apart.argmin()]
    return found


def street_receivers(scene, count, seed=0):
    """At 1.5 m under the open sky, within 300 m of the scene's center along x and y."""
    points = np.random.default_rng(seed).uniform(-300, 300, (4 * count + 20, 3)).astype(np.float32)
    points[:, 2] = 1.5
    return points[~scene.shadow_test(rg.Ray(points, [0, 0, 1]))][:count]
