/* Lets an operation begin by placing all of a scene's vertices, or its faces, in the world. */
#ifndef RG_SCENE_WORLD_H
#define RG_SCENE_WORLD_H

#include "backend/cpu/simd.h"
#include "scene/ports.h"
#include "scene/scene.h"

RG_ROW_BUILDS(rg_world_vertex_kernel);
RG_ROW_BUILDS(rg_world_face_kernel);

/* The stages connect to these as SHAPE_ROWS, FACES, VERTEX_OFFSETS and FACE_OFFSETS, and also to
 * VERTICES and TRANSFORMS. The faces' stage takes the dimension that counts them, G or one that
 * may also be 0, and its output ports. */
/* clang-format off */
#define RG_WORLD_ARRAYS \
    RG_FROM_SCENE("shape_rows", "S,4", RG_INDEX, RG_SCENE_SHAPE_ROWS), \
    RG_FROM_SCENE("faces", "F,3", RG_INDEX, RG_SCENE_FACES), \
    RG_FROM_SCENE("vertex_offsets", "S", RG_INDEX, RG_SCENE_VERTEX_OFFSETS), \
    RG_FROM_SCENE("face_offsets", "S", RG_INDEX, RG_SCENE_FACE_OFFSETS)
#define RG_WORLD_VERTEX_STAGE(positions) \
    {.kernel = &rg_world_vertex_kernel, .rows = 'W', \
     .ports = {RG_PLACED_FACE_PORTS(1), [WORLD_OFFSETS] = {RG_READS, VERTEX_OFFSETS}, \
               [WORLD_VERTICES] = {RG_WRITES, positions}}}
#define RG_WORLD_FACE_STAGE(faces, ...) \
    {.kernel = &rg_world_face_kernel, .rows = (faces), \
     .ports = {RG_PLACED_FACE_PORTS(3), [WORLD_OFFSETS] = {RG_READS, FACE_OFFSETS}, __VA_ARGS__}}
/* clang-format on */

#endif
