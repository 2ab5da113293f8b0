import numpy as np
from interface_cases import BALL, case, fields, uniform

import raygrad as rg

CAMERA = rg.Camera.look_at([1, 0.5, 0.4], [0, 0, 0], size=(7, 9), dtype=np.float64)
FACES = np.array(BALL.faces)


@case(
    clip=CAMERA.to_clip(np.float64(BALL.vertices)),
    colors=uniform(len(BALL.vertices), 2),
    faces=FACES,
)
def a_drawn_ball(clip, colors, faces):
    drawn = rg.render.rasterize(clip, faces, CAMERA.size)
    color = rg.render.interpolate(drawn.face, drawn.barycentric, colors, faces)
    return fields(
        image=rg.render.antialias(color, drawn, clip, faces),
        dots=rg.render.rasterize_points(clip, 1.5, CAMERA.size).dist2,
        outline=rg.render.soft_silhouette(clip, faces, CAMERA.size),
        product=rg.render.soft_silhouette(clip, faces, CAMERA.size, mode="product"),
    )
