"""Differentiable rasterizing: from clip coordinates to images, with gradients of coverage."""

from ..io.scenes import load_scene
from .boundaries import antialias, edge_gradient
from .compositing import Composite, blend_points, render_volume, sample_grid
from .graph import SceneGraph
from .graph_flat import FlatAttribute, FlatScene
from .interpolation import interpolate
from .lights import (
    CustomLight,
    DirectionalLight,
    EnvironmentLight,
    HarmonicsLight,
    Light,
    PointLight,
    RectangleLight,
    SpotLight,
)
from .materials import Material
from .parameters import Attribute, Texture
from .rasterizing import Fragments, PointFragments, rasterize, rasterize_points
from .silhouettes import soft_silhouette
from .textures import TexturePyramid, texture, texture_pyramid

__all__ = [
    "Attribute",
    "Composite",
    "CustomLight",
    "DirectionalLight",
    "EnvironmentLight",
    "FlatAttribute",
    "FlatScene",
    "Fragments",
    "HarmonicsLight",
    "Light",
    "Material",
    "PointFragments",
    "PointLight",
    "RectangleLight",
    "SceneGraph",
    "SpotLight",
    "Texture",
    "TexturePyramid",
    "antialias",
    "blend_points",
    "edge_gradient",
    "interpolate",
    "load_scene",
    "rasterize",
    "rasterize_points",
    "render_volume",
    "sample_grid",
    "soft_silhouette",
    "texture",
    "texture_pyramid",
]
