"""Triangle meshes and operations on them."""

from .batch import Batch, Meshes
from .geometry import (
    FaceGeometry,
    PerspectiveDivision,
    Report,
    SurfaceSamples,
    face_geometry,
    gather_faces,
    perspective_divide,
    sample_surface,
    transform_points,
    validate,
    vertex_normals,
)
from .isosurfaces import Isosurface, isosurface, tetrahedral_isosurface
from .laplacians import SparseMatrix, laplacian, laplacian_matrix, laplacian_vectors
from .losses import area, edge_length, normal_consistency, point_to_mesh, volume
from .mesh import Mesh, weld
from .remeshing import Subdivision, Triangulation, subdivide, triangulate
from .topology import EdgeTopology, build_edge_topology, face_neighbors

__all__ = [
    "Batch",
    "EdgeTopology",
    "FaceGeometry",
    "Isosurface",
    "Mesh",
    "Meshes",
    "PerspectiveDivision",
    "Report",
    "SparseMatrix",
    "Subdivision",
    "SurfaceSamples",
    "Triangulation",
    "area",
    "build_edge_topology",
    "edge_length",
    "face_geometry",
    "face_neighbors",
    "gather_faces",
    "isosurface",
    "laplacian",
    "laplacian_matrix",
    "laplacian_vectors",
    "normal_consistency",
    "perspective_divide",
    "point_to_mesh",
    "sample_surface",
    "subdivide",
    "tetrahedral_isosurface",
    "transform_points",
    "triangulate",
    "validate",
    "vertex_normals",
    "volume",
    "weld",
]
