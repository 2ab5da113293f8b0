import numpy as np
from interface_cases import case, fields

import raygrad as rg
from raygrad.render import Material, Texture

_uniform = np.random.default_rng(11).uniform
_BALL = rg.shapes.sphere(4, 6, dtype=np.float64)


@case(
    points=_uniform(-1, 1, (7, 3)),
    normals=_uniform(0.1, 1, (7, 3)),
    roughness=_uniform(0.3, 0.9, 7),
    position=np.array([1.0, 2, 3]),
    panorama=_uniform(0, 1, (2, 3, 3)),
)
def shaded_points(points, normals, roughness, position, panorama):
    material, view = Material.metallic_roughness(0.7, 0.4, roughness), (0.2, 0.3, 1)
    lamp = rg.render.PointLight(position, 9.0)
    samples = rg.render.sample_light(lamp, points)
    values = rg.render.brdf(material, normals, view, samples.direction)
    lights = [lamp, rg.render.EnvironmentLight(panorama)]
    return fields(
        fused=rg.render.shade(points, normals, view, material, lights),
        in_steps=rg.render.integrate_light(normals, values, samples),
    )


@case(
    vertices=_BALL.vertices * _uniform(0.9, 1.1, _BALL.vertices.shape),
    texels=_uniform(0.3, 0.9, (4, 4, 3)),
    position=np.array([3.0, 1, 2]),
)
def rendered_scene(vertices, texels, position):
    texture = Texture(texels)
    material = Material.principled(texture, normal_map=texture, opacity=0.8, two_sided=True)
    drawn = rg.render.render(
        _BALL.with_vertices(vertices),
        rg.Camera.look_at((3, 0.3, 1), (0, 0, 0), size=(7, 8)),
        ("color", "mask", "object"),
        material=material,
        lights=rg.render.PointLight(position, 9.0),
        shadows=True,
        layers=2,
    )
    return fields(color=drawn.color, mask=drawn.mask, object=drawn.object)
