"""Differentiable pictures: scene graphs, materials and lights, and the rasterizer below them."""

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
    LightSamples,
    PointLight,
    RectangleLight,
    SpotLight,
)
from .materials import Material
from .parameters import Attribute, Texture
from .rasterizing import Fragments, PointFragments, rasterize, rasterize_points
from .rendering import Rendering, render
from .shading import Lobes, brdf, integrate_light, lobes, sample_light, shade
from .silhouettes import soft_silhouette
from .studio import frame_scene, studio_lights
from .tangents import tangent_frames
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
    "LightSamples",
    "Lobes",
    "Material",
    "PointFragments",
    "PointLight",
    "RectangleLight",
    "Rendering",
    "SceneGraph",
    "SpotLight",
    "Texture",
    "TexturePyramid",
    "antialias",
    "blend_points",
    "brdf",
    "edge_gradient",
    "frame_scene",
    "integrate_light",
    "interpolate",
    "load_scene",
    "lobes",
    "rasterize",
    "rasterize_points",
    "render",
    "render_volume",
    "sample_grid",
    "sample_light",
    "shade",
    "soft_silhouette",
    "studio_lights",
    "tangent_frames",
    "texture",
    "texture_pyramid",
]
