"""Small inputs that ask for far too much are refused at once, with little memory to spare."""

import sys

import pytest
from test_runtime import run

PREAMBLE = """
import resource, time, raygrad as rg
rg.set_num_threads(2)
HUGE, box, points = 10**11, rg.shapes.box(), np.random.default_rng(0).random((200_000, 3))
scene, ray, town = rg.Scene(box), rg.Ray(points, points), rg.radio.town(blocks=1)
camera, flame = rg.Camera.look_at((3, 1, 2), (0, 0, 0)), rg.flame.preset()
clip, image, above = camera.to_clip(box.vertices), np.ones((8, 8, 3)), [0, 0, 50.0]
room = rg.acoustics.Shoebox((4, 3, 2.5), 0.2)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (1 << 30),) * 2)
"""
REQUESTS = """
rg.shapes.icosphere(30)
rg.shapes.icosphere(13)
rg.shapes.grid(HUGE, HUGE)
rg.shapes.torus(10**6, 10**6)
rg.Camera.look_at((3, 1, 2), (0, 0, 0), size=(10**6, 10**6)).rays()
scene.trace_reflections(ray, HUGE)
scene.trace_reflections(ray, 10**6)
scene.nearest_edges(points, HUGE)
rg.points.knn(points, points, 200_000)
rg.points.ball_query(points, points, 9.0, HUGE)
rg.points.ball_pairs(points, points, 9.0)
rg.points.farthest_points(points, HUGE)
rg.mesh.sample_surface(box, HUGE)
rg.image.resize(image, (10**6, 10**6))
rg.render.rasterize(clip, box.faces, (10**6, 10**6))
rg.render.rasterize(clip, box.faces, (40_000, 40_000))
rg.render.rasterize(clip, box.faces, (8, 8), layers=HUGE)
rg.render.render(box, camera, supersample=1000)
rg.render.render(box, camera, lights=rg.render.RectangleLight(samples=HUGE))
rg.render.soft_silhouette(clip, box.faces, (10**6, 10**6))
rg.image.warp(image, np.eye(3), size=(10**6, 10**6))
rg.radio.town(blocks=HUGE)
rg.radio.PlanarArray(10**6, 10**6)
rg.radio.radio_map(town, above, cell_size=1e-5)
rg.radio.paths(town, above, [1.0, 0, 50], max_depth=HUGE)
rg.radio.paths(town, points, points)
rg.acoustics.impulse_response(room, [1.0, 1, 1], [2.0, 2, 2], sample_rate=HUGE)
rg.acoustics.impulse_response(room, [1.0, 1, 1], [2.0, 2, 2], duration=HUGE)
rg.acoustics.impulse_response(room, [1.0, 1, 1], [2.0, 2, 2], max_order=10**5)
rg.acoustics.impulse_response(room, points, points)
rg.flame.points(flame, HUGE)
rg.flame.render(flame, size=(10**6, 10**6))
rg.flame.volume(flame, resolution=10**5)
"""
TRIAL = """
for request in os.environ["REQUESTS"].strip().splitlines():
    start = time.process_time()
    try:
        eval(request)
        print("not refused:", request)
    except (ValueError, MemoryError) as error:
        if not str(error) or time.process_time() - start > 20:
            print("refused late, or without a word:", request)
assert scene.intersect(ray).valid.any()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")
def test_absurd_requests_are_refused_under_a_memory_cap():
    assert not run(PREAMBLE + TRIAL, REQUESTS=REQUESTS)
