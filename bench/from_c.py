"""Runs against_embree.c on each mesh."""

import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import workloads
from timing import Result

import raygrad as rg

TARGETS = {"random": 1.6, "camera": 1.0, "segments": 2.0, "build": 1.5, "refit": 2.0}
MOST_TREE_BYTES = 80


def _compare(program: Path, name: str, mesh: rg.Mesh, tuned: bool) -> Iterator[Result]:
    rays = {
        "random": workloads.random_rays(mesh, 1 << 20),
        "camera": workloads.camera_rays(mesh, 1024),
    }
    segments = {
        "segments at random": workloads.random_segments(mesh, 1 << 20),
        "segments between surfaces": workloads.surface_segments(mesh, 1 << 20),
        "segments to a light": workloads.light_segments(mesh, 1024),
    }
    with tempfile.TemporaryDirectory() as folder:
        prefix = f"{folder}/scene"
        mesh.vertices.tofile(f"{prefix}.vertices")
        mesh.faces.tofile(f"{prefix}.faces")
        for kind, ray in rays.items():
            np.stack([ray.origins, ray.directions]).tofile(f"{prefix}.{kind}")
        for kind, ends in segments.items():
            ends.tofile(f"{prefix}.{kind}")
        command = [str(program), prefix, str(rg.get_num_threads())]
        output = subprocess.check_output(command, text=True)
        output += subprocess.check_output([*command, *rays, *segments], text=True)
    for line in output.splitlines():
        task, ours, theirs, mode = line.split("\t")
        title = f"C, {name} ({len(mesh.faces):,}): {task}"
        if task == "tree bytes":
            target = 1.0 if len(mesh.faces) > 100 else None  # a tree has at least 576 bytes
            yield Result(
                f"{title} per triangle", float(ours), MOST_TREE_BYTES, "the limit", target, "B"
            )
        else:
            target = TARGETS.get(task.split()[0]) if tuned else None
            yield Result(title, float(ours), float(theirs), f"Embree, {mode}", target)


def run(program: Path, extra: Iterable[Path]) -> Iterator[Result]:
    tuned = [
        r for name, mesh in workloads.tuned_meshes() for r in _compare(program, name, mesh, True)
    ]
    yield from tuned
    for task in ("random closest hit", "random occlusion"):
        rows = [result for result in tuned if result.task.endswith(task)]
        ours, theirs = (geometric_mean(row[column] for row in rows) for column in (1, 2))
        yield Result(f"C, geometric mean: {task}", ours, theirs, "Embree, fastest mode", 2.0)
    for name, mesh in workloads.other_meshes():
        yield from _compare(program, name, mesh, False)
    for path in extra:
        yield from _compare(program, path.name, rg.load_mesh(path, dtype=np.float32), False)
