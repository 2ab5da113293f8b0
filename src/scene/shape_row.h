/* What kernels know of a shape. */
#ifndef RG_SCENE_SHAPE_ROW_H
#define RG_SCENE_SHAPE_ROW_H

enum {
    RG_SHAPE_FACE_SHIFT,   /* global face id + this = row in the packed faces */
    RG_SHAPE_VERTEX_SHIFT, /* likewise for vertices */
    RG_SHAPE_FACE_NORMALS,
    RG_SHAPE_HAS_UV,
    RG_SHAPE_COLUMNS
};

#endif
