"""Rooms for the acoustic tests."""

import numpy as np

import raygrad as rg

SIZE, SOURCE, MICROPHONE = (6.0, 4.0, 3.0), (1.3, 2.9, 1.6), (4.1, 1.2, 1.1)
L_CORNERS, L_HEIGHT = np.array([[0, 0], [7, 0], [7, 3], [3.5, 3], [3.5, 6], [0, 6]], float), 3.0
OCTAVES = np.array([0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4])


def rewound(mesh, seed=0):
    faces = mesh.faces.copy()
    flipped = np.random.default_rng(seed).random(len(faces)) < 0.5
    faces[flipped] = faces[flipped, ::-1]
    return rg.Mesh(mesh.vertices, faces)


def box(size=SIZE, corner=0.0, dtype=np.float64):
    mesh = rg.shapes.box(size, dtype=dtype)
    return rewound(mesh.with_vertices(mesh.vertices + (np.divide(size, 2) + corner).astype(dtype)))


def sides_of(mesh):
    """Of each face of `box()`, as a Shoebox numbers them."""
    offsets = mesh.vertices[mesh.faces].mean(1) / SIZE - 0.5
    axes = abs(offsets).argmax(1)
    return 2 * axes + (offsets[np.arange(len(axes)), axes] > 0)


def l_shape(dtype=np.float64):
    vertices = np.array([[*corner, z] for z in (0, L_HEIGHT) for corner in L_CORNERS], dtype)
    faces = [[3 + up, (4 + k) % 6 + up, (5 + k) % 6 + up] for k in range(4) for up in (0, 6)]
    for a in range(6):
        b = (a + 1) % 6
        faces += [[a, b, b + 6], [a, b + 6, a + 6]]
    return rewound(rg.Mesh(vertices, faces))


def early(room, sources=SOURCE, microphones=MICROPHONE, *rate, **settings):
    return rg.acoustics.impulse_response(room, sources, microphones, *rate, rays=0, **settings)
