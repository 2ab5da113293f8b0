"""Flattening a scene graph, against placing its objects one by one in PyTorch."""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from areas.animation import compare
from timing import Result

import raygrad as rg


def _moving_objects(count: int, subdivisions: int) -> Iterator[Result]:
    """Each object follows the one at half its number, and only the root's transform changes."""
    ball, graph = rg.shapes.icosphere(subdivisions), rg.render.SceneGraph()
    steps = rg.animate.make_transform(translation=torch.rand(count, 3))
    for k in range(count):
        parent = f"ball{(k - 1) // 2}" if k else "root"
        graph.add_mesh(f"ball{k}", ball, parent=parent, transform=steps[k].numpy())
    graph.add_rig("root")
    vertices, normals = torch.tensor(ball.vertices), torch.tensor(rg.mesh.vertex_normals(ball))

    def ours(root: torch.Tensor) -> torch.Tensor:
        if graph["root"].transform is not root:
            graph.update("root", transform=root)
        flat = graph.flatten()
        return torch.cat([flat.vertices, flat.attributes["normals"].values])

    def theirs(root: torch.Tensor) -> torch.Tensor:
        world: list[torch.Tensor] = []
        for k, step in enumerate(steps):
            world.append((world[(k - 1) // 2] if k else root) @ step)
        points = [torch.addmm(m[:3, 3], vertices, m[:3, :3].T) for m in world]
        turned = F.normalize(torch.cat([normals @ m[:3, :3].inverse() for m in world]))
        return torch.cat([*points, turned])

    task = f"flatten {count} x {len(ball.faces):,} faces"
    yield from compare(task, ours, theirs, [torch.eye(4)])


def run() -> Iterator[Result]:
    torch.manual_seed(0)
    yield from _moving_objects(1, 2)
    yield from _moving_objects(5, 5)
    yield from _moving_objects(300, 2)
