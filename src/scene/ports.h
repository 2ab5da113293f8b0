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

/* The arrays that an operation with hits ends with, and the hit kernel's connections to them and to
 * others of the same names. `ray_terms` is 1 in a stage with slots. */
/* clang-format off */
#define RG_HIT_SCENE_ARRAYS \
    RG_FROM_SCENE("shape_rows", "S,4", RG_INDEX, RG_SCENE_SHAPE_ROWS), \
    RG_FROM_SCENE("faces", "F,3", RG_INDEX, RG_SCENE_FACES), \
    RG_FROM_SCENE("face_uv", "F,3", RG_INDEX, RG_SCENE_FACE_UV), \
    {"normal_sums", "V,3", RG_INTERNAL | RG_CACHED | RG_DIFFERENTIABLE, RG_REAL, 0, \
     RG_SCENE_NORMAL_SUMS}
#define RG_HIT_PORTS(origins, directions, ray_terms) \
    RG_PLACED_FACE_PORTS(3), \
    [HIT_ORIGINS] = {RG_READS, origins, ray_terms}, \
    [HIT_DIRECTIONS] = {RG_READS, directions, ray_terms}, \
    [HIT_SHAPE] = {RG_READS, SHAPE_ID}, [HIT_FACE] = {RG_READS, GLOBAL_PRIM_ID}, \
    [HIT_NORMAL_SUMS] = {RG_READS, NORMAL_SUMS, 3, RG_BIT(HIT_N)}, \
    [HIT_FACE_UV] = {RG_READS, FACE_UV}, [HIT_MESH_UV] = {RG_READS, MESH_UV, 3, RG_BIT(HIT_UV)}, \
    [HIT_T] = {RG_WRITES, T}, [HIT_P] = {RG_WRITES, P}, \
    [HIT_BARYCENTRIC] = {RG_WRITES, BARYCENTRIC}, [HIT_GEO_N] = {RG_WRITES, GEO_N}, \
    [HIT_N] = {RG_WRITES, N}, [HIT_UV] = {RG_WRITES, UV}
/* clang-format on */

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
enum { WORLD_CORNER = WORLD_GLOBAL_PRIM + 1 };

#endif
