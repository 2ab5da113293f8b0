"""Run by a Python that has PyTorch3D: reads arrays from one file and writes losses to another."""

import sys

import numpy as np
import torch
from pytorch3d import loss
from pytorch3d.structures import Meshes, Pointclouds

given = {name: torch.tensor(array) for name, array in np.load(sys.argv[1]).items()}
vertices, points = given["vertices"].requires_grad_(), given["points"]


def chamfer(part):
    normals = {"x_normals": vertices[None], "y_normals": given["normals"][None]}
    return lambda _: loss.chamfer_distance(vertices[None], points[None], **normals)[part]


LOSSES = {
    "uniform": lambda mesh: loss.mesh_laplacian_smoothing(mesh, "uniform"),
    "cot": lambda mesh: loss.mesh_laplacian_smoothing(mesh, "cot"),
    "cotcurv": lambda mesh: loss.mesh_laplacian_smoothing(mesh, "cotcurv"),
    "edges": lambda mesh: loss.mesh_edge_loss(mesh, 0.2),
    "bends": loss.mesh_normal_consistency,
    "points": lambda mesh: loss.point_mesh_face_distance(mesh, Pointclouds([points]), 0),
    "chamfer": chamfer(0),
    "chamfer_l1": lambda _: loss.chamfer_distance(vertices[None], points[None], norm=1)[0],
    "chamfer_normals": chamfer(1),
}
results = {}
for name, function in LOSSES.items():
    value = function(Meshes([vertices], [given["faces"].long()]))
    results[name] = value.detach().numpy()
    results[f"{name}_gradient"] = torch.autograd.grad(value, vertices)[0].numpy()
np.savez(sys.argv[2], **results)
