"""What an installed package must do, through its command and from Python."""

import subprocess
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

import raygrad as rg

ball = rg.shapes.icosphere(4)
hit, pullback = rg.vjp(rg.Scene(ball).intersect, rg.Ray([[0.01, 0.02, 3]], [[0, 0, -1]]))
assert np.allclose(hit.t, 2, atol=0.01)
assert np.allclose(pullback(t=1.0).origins, [0, 0, 1], atol=0.1)

with tempfile.TemporaryDirectory() as folder:
    ball.save(Path(folder, "ball.glb"))
    for job in (
        "fit --steps 5 --subdivisions 2 --views 8 --size 32 -o fit.ply",
        "render ball.glb --size 64 64 -o ball.png",
        "radio-map --samples 20000 -o map.npz",
        "flame -n 10000 -o flame.ply",
    ):
        command = [Path(sysconfig.get_path("scripts"), "raygrad"), *job.split()]
        subprocess.run([*command, "-q"], cwd=folder, check=True, stdout=subprocess.PIPE)
        assert Path(folder, command[-1]).stat().st_size > 500
