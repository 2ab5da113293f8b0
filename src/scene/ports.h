/* The ports of the scene's kernels. All begin with those that a placed face is read from. */
#ifndef RG_SCENE_PORTS_H
#define RG_SCENE_PORTS_H

enum { SCENE_SHAPE_ROWS, SCENE_FACES, SCENE_VERTICES, SCENE_TRANSFORMS, SCENE_PORTS };

/* Connects them to an operation's arrays of the same names; a row reads `corners` vertices. */
/* clang-format off */
#define RG_PLACED_FACE_PORTS(corners) \
    {RG_READS, SHAPE_ROWS}, {RG_READS, FACES}, {RG_READS, VERTICES, corners}, \
    {RG_READS, TRANSFORMS, 1}
/* clang-format on */

enum {
    HIT_ORIGINS = SCENE_PORTS,
    HIT_DIRECTIONS,
    HIT_SHAPE,
    HIT_FACE,
    HIT_NORMAL_SUMS,
    HIT_FACE_UV,
    HIT_MESH_UV,
    HIT_T,
    HIT_P,
    HIT_BARYCENTRIC,
    HIT_GEO_N,
    HIT_N,
    HIT_UV
};

enum {
    SPAWN_FRAMES = SCENE_PORTS,
    SPAWN_SCENE_ORIGIN,
    SPAWN_SOURCES,
    SPAWN_SHAPE,
    SPAWN_FACE,
    SPAWN_P,
    SPAWN_BARYCENTRIC,
    SPAWN_DIRECTIONS,
    SPAWN_NEW_ORIGINS,
    SPAWN_NEW_DIRECTIONS
};

enum { WORLD_OFFSETS = SCENE_PORTS, WORLD_VERTICES };
enum { WORLD_FACES = WORLD_OFFSETS + 1, WORLD_NORMAL, WORLD_SHAPE, WORLD_PRIM, WORLD_GLOBAL_PRIM };

#endif
