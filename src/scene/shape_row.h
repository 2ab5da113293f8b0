/* What kernels know of a shape. */
#ifndef RG_SCENE_SHAPE_ROW_H
#define RG_SCENE_SHAPE_ROW_H

enum {
    RG_SHAPE_FACE_SHIFT,   /* global face id + this = row in the packed faces */
    RG_SHAPE_VERTEX_SHIFT, /* likewise for vertices */
    RG_SHAPE_UV_SHIFT, /* row in the packed vertices + this = row in uv, if there is no face_uv */
    RG_SHAPE_FLAGS,
    RG_SHAPE_COLUMNS
};

enum { RG_USES_FACE_NORMALS = 1, RG_HAS_UV = 2, RG_HAS_FACE_UV = 4 };

#endif
