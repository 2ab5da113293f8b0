"""Skinning, blend shapes and kinematics against the same formulas in PyTorch."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from timing import Result, best_time

import raygrad as rg

Tensor = torch.Tensor
Function = Callable[..., Tensor]


def compare(
    task: str,
    ours: Function,
    theirs: Function,
    inputs: list[Tensor],
    targets: tuple[float, ...] = (),
) -> Iterator[Result]:
    """Forward, and with the gradients of all inputs. With two targets, also compiled."""
    expected = theirs(*inputs)
    if not torch.allclose(ours(*inputs), expected, atol=2e-3):
        raise SystemExit(f"{task}: the result differs from that of PyTorch")
    seed, variables = torch.rand(expected.shape), [x.clone().requires_grad_() for x in inputs]
    peers = {"PyTorch": theirs}
    if len(targets) > 1:
        torch.compiler.reset()
        peers["torch.compile"] = torch.compile(theirs, dynamic=False)

    def both_ways(function: Function) -> object:
        return torch.autograd.grad(function(*variables), variables, seed)

    for name, timed in ((task, lambda f: f(*inputs)), (f"{task}, and backward", both_ways)):
        own = best_time(partial(timed, ours), 0.08, 3)
        for k, (peer, function) in enumerate(peers.items()):
            target = targets[k] if targets else None
            yield Result(name, own, best_time(partial(timed, function), 0.08, 3), peer, target)


def _blended(weights: Tensor, joints: Tensor | None, rows: Tensor) -> Tensor:
    return weights @ rows if joints is None else (weights[..., None] * rows[:, joints]).sum(2)


def _linear(vertices: Tensor, transforms: Tensor, weights: Tensor, joints: Tensor | None) -> Tensor:
    matrices = _blended(weights, joints, transforms[:, :, :3].flatten(2)).unflatten(2, (3, 4))
    return (matrices[..., :3] * vertices[:, :, None]).sum(3) + matrices[..., 3]


def _dual(vertices: Tensor, transforms: Tensor, weights: Tensor, joints: Tensor) -> Tensor:
    """The turns are small, so one formula finds their quaternions."""
    m, shift = transforms[..., :3, :3], transforms[..., :3, 3]
    w = (1 + m.diagonal(0, 2, 3).sum(2, keepdim=True)).sqrt() / 2
    axis = (m - m.mT)[..., [2, 0, 1], [1, 2, 0]] / (4 * w)
    dual = [-(shift * axis).sum(2, keepdim=True) / 2, (w * shift + shift.cross(axis, 2)) / 2]
    rows = torch.cat([w, axis, *dual], 2)[:, joints]  # the first joint is the heaviest
    sides = (rows[..., :4] * rows[:, :, :1, :4]).sum(3).sign()
    total = ((weights * sides)[..., None] * rows).sum(2)
    w, axis, e0, e = (total / total[..., :4].norm(dim=2, keepdim=True)).split([1, 3, 1, 3], 2)
    arm = axis.cross(vertices, 2) + w * vertices + e
    return vertices + 2 * (axis.cross(arm, 2) + w * e - e0 * axis)


def _poses(frames: int, joints: int) -> Tensor:
    turns = rg.animate.rodrigues(torch.rand(frames, joints, 3) - 0.5)
    poses: Tensor = rg.animate.make_transform(turns, torch.rand(frames, joints, 3))
    return poses


def _skins(frames: int, count: int, bones: int, shuffled: bool = False) -> Iterator[Result]:
    """A vertex follows its four nearest bones along a limb, whose vertices may be out of order."""
    along = torch.rand(count) if shuffled else torch.linspace(0, 1, count)
    distances, joints = (along[:, None] * bones - torch.arange(bones)).abs().topk(4, largest=False)
    weights, inputs = (-distances).softmax(1), [torch.rand(frames, count, 3), _poses(frames, bones)]
    dense = torch.zeros(count, bones).scatter(1, joints, weights)
    size, narrow = f"{frames} x {count:,} x {bones}{', shuffled' * shuffled}", joints.int()
    for name, ours, theirs in (
        ("sparse", {"weights": weights, "joints": narrow}, partial(_linear, joints=joints)),
        ("dense", {"weights": dense}, partial(_linear, joints=None)),
        (
            "dual",
            {"weights": weights, "joints": narrow, "method": "dual_quaternion"},
            partial(_dual, joints=joints),
        ),
    ):
        functions = partial(rg.animate.skin, **ours), partial(theirs, weights=ours["weights"])
        yield from compare(f"skin {name}, {size}", *functions, inputs, (5, 2))


def _chained(local: Tensor, parents: list[int]) -> Tensor:
    world: list[Tensor] = []
    for own, parent in zip(local.unbind(1), parents, strict=True):
        world.append(own if parent < 0 else world[parent] @ own)
    return torch.stack(world, 1)


def _shapes_and_joints(frames: int) -> Iterator[Result]:
    parents = [(k - 1) // 2 for k in range(24)]
    yield from compare(
        f"kinematics, {frames} x 24",
        partial(rg.animate.forward_kinematics, parents=torch.tensor(parents, dtype=torch.int32)),
        partial(_chained, parents=parents),
        [_poses(frames, 24)],
    )
    template, deltas = torch.rand(6890, 3), torch.rand(100, 6890, 3)
    yield from compare(
        f"blend shapes, {frames} x 6,890 x 100",
        partial(rg.animate.blend_shapes, template, deltas),
        lambda weights: template.view(-1).addmm(weights, deltas.flatten(1)).view(frames, -1, 3),
        [torch.rand(frames, 100)],
    )


def run() -> Iterator[Result]:
    torch.manual_seed(0)
    yield from _skins(1, 6890, 24)
    yield from _skins(32, 6890, 24)
    yield from _skins(4, 100_000, 64, shuffled=True)
    yield from _shapes_and_joints(1)
    yield from _shapes_and_joints(32)
