"""Path traces a Cornell box with rays, spawned rays and visibility. A second picture shows how its
direct light changes at outlines and in shadows as the tall block slides to the right."""

from pathlib import Path

import numpy as np
from PIL import Image

import raygrad as rg

SIDE, PASSES, BOUNCES = 320, 9, 4
LAMP_SIDE, LAMP_HEIGHT, RADIANCE = 0.6, 0.995, np.float32([15, 12, 8])
WHITE, RED, GREEN = (0.73, 0.71, 0.68), (0.63, 0.07, 0.05), (0.14, 0.45, 0.09)
LAMP, BLOCK, BALL = 5, 6, 7
ALBEDO = np.float32(
    [WHITE, WHITE, WHITE, RED, GREEN, (0, 0, 0), WHITE, (0.95, 0.9, 0.8), (0, 0, 0)]
)
CAMERA = rg.Camera.look_at((0, -3.8, 0), (0, 0, 0), fov_y=0.68, size=(SIDE, SIDE), dtype="f4")


def placed(mesh: rg.Mesh, axes: object, position: object) -> rg.Mesh:
    return mesh.with_vertices(mesh.vertices @ np.float32(axes) + np.float32(position))


def cornell_box(slide: float = 0.0) -> rg.Scene:
    """Floor, ceiling, back, left, right, lamp, block and mirror ball, all facing the room."""
    x, y, z = np.eye(3)
    frames = [(x, y, z), (y, x, -z), (x, z, -y), (y, z, x), (z, y, -x)]
    cosine, sine = np.cos(0.35), np.sin(0.35)
    turned = [(cosine, sine, 0), (-sine, cosine, 0), z]
    return rg.Scene(
        [
            *(placed(rg.shapes.quad(), axes, -axes[2]) for axes in frames),
            placed(rg.shapes.quad(LAMP_SIDE), frames[1], LAMP_HEIGHT * z),
            placed(rg.shapes.box((0.58, 0.58, 1.2)), turned, (slide - 0.35, 0.3, -0.4)),
            placed(rg.shapes.icosphere(4, 0.36), (x, y, z), (0.45, -0.3, -0.64)),
        ]
    )


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i", a, b)


def lamp_light(scene: rg.Scene, hit: rg.Hit, spot: np.ndarray) -> np.ndarray:
    """Irradiance over pi for a lamp of radiance 1, from a spot in the unit square."""
    target = np.full_like(hit.p, LAMP_HEIGHT)
    target[..., :2] = LAMP_SIDE * (spot - 0.5)
    way = target - hit.p
    coupling = np.maximum(dot(hit.n, way), 0) * np.maximum(way[..., 2], 0)
    seen = scene.visible(hit.p, target, active=coupling > 0)
    return seen * coupling * (LAMP_SIDE**2 / np.pi) / (dot(way, way) ** 2 + 1e-12)


def smoothed(image: np.ndarray, hit: rg.Hit, steps: tuple[int, ...]) -> np.ndarray:
    """Blurs noise away among pixels that show the same side of the same shape."""
    for axis in (0, 1):
        for step in steps:
            total, count = image.copy(), np.ones_like(image[..., :1])
            for shift in (-step, step):
                alike = np.roll(hit.shape_id, shift, axis) == hit.shape_id
                alike &= dot(np.roll(hit.n, shift, axis), hit.n) > 0.9
                alike &= dot(way := np.roll(hit.p, shift, axis) - hit.p, way) < 0.25
                total += alike[..., None] * np.roll(image, shift, axis)
                count += alike[..., None]
            image = total / count
    return image


def through_the_mirror(scene: rg.Scene, ray: rg.Ray) -> tuple[rg.Hit, np.ndarray]:
    """The first matte hits, and the tint of the mirror on the way."""
    first = scene.intersect(ray)
    bounced = scene.spawn(
        first, ray.directions - 2 * dot(ray.directions, first.n)[..., None] * first.n
    )
    mirror = (first.shape_id == BALL)[..., None]
    origins = np.where(mirror, bounced.origins, ray.origins)
    ray = rg.Ray(origins, np.where(mirror, bounced.directions, ray.directions))
    return scene.intersect(ray), np.where(mirror, ALBEDO[BALL], 1)


def trace(scene: rg.Scene, offset: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """One path for each pixel. `offset` places it in the pixel, and picks its part of the lamp."""
    pixels = np.stack(np.meshgrid(*[np.arange(SIDE, dtype="f4")] * 2), axis=-1)
    first, tint = through_the_mirror(scene, CAMERA.rays(pixels + offset))
    jitter = (random.random(pixels.shape, "f4") - 0.5) / PASSES**0.5
    direct = lamp_light(scene, first, offset + jitter)[..., None]
    hit, carried, indirect = first, np.float32(1), np.zeros_like(first.p)
    for _ in range(BOUNCES):  # the ball scatters bounced light as if it were matte
        scatter = random.standard_normal(hit.p.shape, "f4")
        scatter /= np.sqrt(dot(scatter, scatter))[..., None]
        hit = scene.intersect(scene.spawn(hit, hit.n + scatter))
        carried = carried * ALBEDO[hit.shape_id]
        indirect += carried * lamp_light(scene, hit, random.random(pixels.shape, "f4"))[..., None]
    light = smoothed(direct, first, (1,)) + smoothed(indirect, first, (1, 2, 4, 6))
    return tint * RADIANCE * (ALBEDO[first.shape_id] * light + (first.shape_id == LAMP)[..., None])


def sliding(scene: rg.Scene) -> dict[str, np.ndarray]:
    """Gives the block a velocity, and leaves only its creases to be sampled."""
    info = scene.edge_info()
    scene.set_edge_mask((info.shape_id == BLOCK) & (dot(info.normal0, info.normal1) < 0.5))
    velocity = np.zeros((len(scene), 4, 4), np.float32)
    velocity[BLOCK, 0, 3] = 1
    return {"transforms": velocity}


def outline_rate(scene: rg.Scene, random: np.random.Generator) -> np.ndarray:
    edges, moved = rg.jvp(
        scene.sample_primary_edges, CAMERA, 100_000, crease_angle=0.5, tangents=sliding(scene)
    )
    spot = random.random((100_000, 2), "f4")
    negative, positive = (
        lamp_light(scene, scene.intersect(ray), spot) for ray in (edges.ray_n, edges.ray_p)
    )
    terms = edges.weight * (negative - positive) * moved.x_dot_n
    return np.bincount(edges.pixel, terms, SIDE**2).reshape(SIDE, SIDE)


def shadow_rate(scene: rg.Scene, hit: rg.Hit, count: int, seed: int = 0) -> np.ndarray:
    """The block's own faces move along with its edges, and are left out."""
    still = hit.valid & (hit.shape_id != BLOCK)
    edges, moved = rg.jvp(
        scene.sample_secondary_edges, hit.p, count, seed, still, tangents=sliding(scene)
    )
    negative, positive = (
        (scene.intersect(ray, flags=rg.RayFlags.NONE).shape_id == LAMP)
        * np.maximum(dot(ray.directions, hit.n[..., None, :]), 0)
        for ray in (edges.ray_n, edges.ray_p)
    )
    return (edges.weight * (negative - positive) * moved.x_dot_n).sum(axis=-1) / np.pi


def check_against_differences(scene: rg.Scene) -> None:
    """At a point of the floor in the block's penumbra."""
    down = rg.Ray(np.float32([[-0.8, -0.15, -0.9]]), np.float32([0, 0, -1]))
    spots = (np.indices((400, 400), "f4").reshape(2, -1).T + 0.5) / 400
    many = scene.intersect(rg.Ray(down.origins.repeat(len(spots), axis=0), down.directions))
    before, after = (lamp_light(cornell_box(h), many, spots).mean() for h in (-0.02, 0.02))
    sampled, expected = (
        shadow_rate(scene, scene.intersect(down), 50_000)[0],
        (after - before) / 0.04,
    )
    print(f"A shadow changes by {sampled:.4f}; differences give {expected:.4f}")
    assert abs(sampled / expected - 1) < 0.03


def main(picture: Path) -> None:
    scene, random = cornell_box(), np.random.default_rng(0)
    side = round(PASSES**0.5)
    offsets = (np.indices((side, side), "f4").reshape(2, -1).T + 0.5) / side
    color = np.mean([np.minimum(trace(scene, offset, random), 1.2) for offset in offsets], axis=0)
    color = np.minimum(1.9 * color / (1 + 0.9 * color), 1) ** (1 / 2.2)

    hit = scene.intersect(CAMERA.rays())
    rate = smoothed(shadow_rate(scene, hit, 16)[..., None], hit, (1, 2, 3))
    rate = np.tanh(12 * (rate + outline_rate(scene, random)[..., None]))
    ink = np.where(rate > 0, [0.85, 0.15, 0.05], [0.05, 0.3, 0.8])
    change = abs(rate) * ink + (1 - abs(rate)) * (0.7 + 0.3 * color.mean(axis=-1, keepdims=True))
    Image.fromarray((255 * np.hstack([color, change])).astype(np.uint8)).save(picture)
    check_against_differences(scene)


if __name__ == "__main__":
    main(Path("cornell_box.png"))
