"""Times the Python interfaces beside Open3D and Mitsuba."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import workloads
from casters import Mitsuba, NumPy, Open3D, PyTorch
from timing import Result, best_time

import raygrad as rg

JOBS = {"distance": "t only", "all_fields": "all fields", "gradient": "gradient"}


def _time(caster: Any, job: str, updating: bool) -> float:
    run = getattr(caster, job)
    return best_time((lambda: (caster.update(), run())) if updating else run)


def _check(job: str, ours: Any, theirs: Any, peer: str) -> None:
    """Peers are not watertight, and at an edge may pick the other face."""
    ours, theirs = np.asarray(ours).ravel(), np.asarray(theirs).ravel()
    scale = np.abs(ours[np.isfinite(ours)]).mean()
    if np.mean(~np.isclose(ours, theirs, rtol=1e-2, atol=1e-3 * scale)) > 2e-3:
        raise SystemExit(f"{job}: the answers differ from {peer}'s")


def _compare(
    name: str, frames: Sequence[rg.Mesh], ray: rg.Ray, targets: dict[str, float]
) -> Iterator[Result]:
    for job, title in JOBS.items():
        kinds = [kind for kind in (NumPy, PyTorch, Open3D, Mitsuba) if hasattr(kind, job)]
        casters = {kind.name: kind(frames, ray) for kind in kinds}
        for peer in list(casters)[1:]:
            _check(title, getattr(casters["NumPy"], job)(), getattr(casters[peer], job)(), peer)
        for updating in (False, True)[: len(frames)]:
            times = {library: _time(caster, job, updating) for library, caster in casters.items()}
            task = f"{name}: {'update, ' if updating else ''}{title}"
            for ours in ("NumPy", "PyTorch"):
                for peer in list(casters)[2:]:
                    target = targets.get(f"{peer} {job}", targets.get(peer))
                    yield Result(f"{ours}, {task}", times[ours], times[peer], peer, target)


def run() -> Iterator[Result]:
    frames = [workloads.rippled_grid(192, phase) for phase in (0.0, 0.3)]
    targets = {"Open3D": 3.0, "Mitsuba": 2.0, "Mitsuba gradient": 3.0}
    yield from _compare("grid", frames, workloads.grid_rays(384), targets)
    one = rg.Ray(np.float32([[0.1, 0.2, -1]]), np.float32([[0, 0, 1]]))
    yield from _compare("one ray", frames[:1], one, {"Open3D": 1.0, "Mitsuba": 1.0})
    large = [workloads.rippled_grid(608, phase) for phase in (0.0, 0.3)]
    yield from _compare("grid x10", large, workloads.grid_rays(1216), {})
    scan = workloads.bunny()
    yield from _compare("scan, random rays", [scan], workloads.random_rays(scan, 1 << 20), {})
