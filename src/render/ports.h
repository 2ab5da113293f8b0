#ifndef RG_RENDER_PORTS_H
#define RG_RENDER_PORTS_H

#include "raygrad/render.h"
#include "shade/lit_stage.h"

/* The arrays of shade_fragments, and the ports of its kernel and of shadow_rays's. */
enum {
    PIXEL_FACE = LIT_PORTS,
    PIXEL_WEIGHTS,
    PIXEL_VERTICES,
    PIXEL_FACES,
    PIXEL_POSE,
    PIXEL_NORMALS,
    PIXEL_NORMAL_INDEX,
    PIXEL_SLOPES,
    PIXEL_MATERIALS,
    PIXEL_TRAITS,
    PIXEL_FACE_MATERIAL,
    PIXEL_FACTORS,
    PIXEL_TEXELS,
    PIXEL_ATTRIBUTES,
    PIXEL_ATTRIBUTE_INDEX,
    PIXEL_TANGENTS,
    PIXEL_ADDED,
    PIXEL_COLOR,
    PIXEL_POSITION,
    PIXEL_NORMAL,
    PIXEL_LIT_NORMAL,
    PIXEL_VIEW,
    PIXEL_DEPTH
};
enum { SHADOW_ORIGINS = PIXEL_NORMAL_INDEX + 1, SHADOW_DIRECTIONS, SHADOW_TMAX, SHADOW_ACTIVE };
enum { PIXEL_ORTHOGRAPHIC, PIXEL_MOST_FACTORS };

enum { MATERIAL_COLUMNS = RG_SLOT_CUTOFF + 1 };

enum { MERGE_LAYERS, MERGE_COLOR };
enum { MOST_LAYERS = 32 };

#if RG_HOST
/* That each material's factors exist, and stay within the other arrays. */
rg_status rg_check_factors(const rg_call *call, const rg_plan *plan, rg_arena *arena);
#endif

#endif
