/* From rasterized fragments to a picture. N is any dimensions; it begins with the frames. */
#ifndef RAYGRAD_RENDER_H
#define RAYGRAD_RENDER_H

#include "raygrad/shading.h"

/* The parameters at a pixel. A material's row holds those up to the cutoff, and the others are 1.
 * Its factors then multiply them. */
typedef enum rg_slot {
    RG_SLOT_ALBEDO = 0,
    RG_SLOT_SPECULAR = 3,
    RG_SLOT_WIDTH = 6,
    RG_SLOT_OPACITY,
    RG_SLOT_EMISSION,
    RG_SLOT_NORMAL_STRENGTH = 11,
    RG_SLOT_BUMP_STRENGTH,
    RG_SLOT_CUTOFF, /* if positive, opacity is 1 from here up, and else 0 */
    RG_SLOT_NORMAL_TEXEL,
    RG_SLOT_HEIGHTS = 17, /* one texel ahead and behind in u, and then in v */
    RG_SLOTS = 21
} rg_slot;

/* The columns of a material's traits: an rg_material_kind or RG_UNLIT, which reflects nothing;
 * these flags; and its rows of factors. */
enum { RG_UNLIT = RG_METALLIC_ROUGHNESS + 1 };
enum { RG_TRAIT_KIND, RG_TRAIT_FLAGS, RG_TRAIT_FIRST_FACTOR, RG_TRAIT_FACTORS, RG_TRAIT_COLUMNS };
enum { RG_TWO_SIDED = 1, RG_NORMAL_MAPPED = 2, RG_GREEN_FLIPPED = 4, RG_BUMP_MAPPED = 8 };

/* The columns of a factor. It multiplies COUNT slots, 1 or 3, by channel CHANNEL + k STEP of an
 * attribute, or if it has LEVELS, of the pyramid that this attribute's first two channels look up.
 */
enum {
    RG_FACTOR_SLOT,
    RG_FACTOR_COUNT,
    RG_FACTOR_CHANNEL,
    RG_FACTOR_STEP,
    RG_FACTOR_ATTRIBUTE,
    RG_FACTOR_FIRST_TEXEL,
    RG_FACTOR_HEIGHT,
    RG_FACTOR_WIDTH,
    RG_FACTOR_LEVELS,
    RG_FACTOR_FILTER,
    RG_FACTOR_MIP_FILTER, /* each an rg_filter */
    RG_FACTOR_WRAP_U,
    RG_FACTOR_WRAP_V, /* each an rg_wrap, but not the border */
    RG_FACTOR_COLUMNS
};
enum { RG_MOST_FACTORS = 16 }; /* of one material */

/* Interpolates, looks up textures, perturbs normals and sums the lamps, in one pass.
 *
 * A surface whose face is seen from behind is black unless it is two-sided. For lighting, a normal
 * that points away on a face that is seen is bent just into view. */
typedef struct rg_fragment_shading {
    rg_array lamps, kinds, shadows; /* as in rg_shading */
    rg_array face;                  /* [N], or -1 */
    rg_array barycentric;           /* [N, 3] */
    rg_array vertices, faces;       /* [V, 3] in the world, and [F, 3] */
    rg_array pose;                  /* [4, 4] of the camera, or [B, 4, 4] if N begins with B */
    rg_array normals, normal_index; /* [U, 3] and [F, 3], optional: -1 gives the face's normal */
    rg_array barycentric_dxy;       /* [N, 3, 2], optional: for mip levels */
    rg_array materials;             /* [M, 14] */
    rg_array traits;                /* [M, 4] */
    rg_array face_material;         /* [F], optional: 0 */
    rg_array factors;               /* [J, 13], optional */
    rg_array texels;                /* [E, C], optional, with C up to 4 */
    rg_array attributes;            /* [A, D], optional, with D up to 4 */
    rg_array attribute_index;       /* [S, F, 3], optional: where it is -1, a factor is 1 */
    rg_array tangents;              /* [F, 3, 4], optional, for normal maps */
    rg_array added;                 /* [N, 3], optional: radiance of your own */
    rg_array color;                 /* out [N, 4], premultiplied */
    rg_array position, normal;      /* out [N, 3] */
    rg_array lit_normal, view;      /* out [N, 3]: as the lighting uses them; 0 if it is black */
    rg_array depth;                 /* out [N]: the camera's z, or infinity */
    double orthographic;
    double most_factors; /* that a material has */
} rg_fragment_shading;

RG_API rg_status rg_shade_fragments(const rg_fragment_shading *arrays, rg_context *context);
RG_API rg_status rg_shade_fragments_vjp(const rg_fragment_shading *arrays,
                                        const rg_fragment_shading *gradients, rg_context *context);
RG_API rg_status rg_shade_fragments_jvp(const rg_fragment_shading *arrays,
                                        const rg_fragment_shading *tangents, rg_context *context);

/* Rays from each pixel's point toward one lamp. They leave from the smooth surface that the normals
 * describe, so that facets do not shadow each other (Hanika, 2021). */
typedef struct rg_shadow_casting {
    rg_array lamps, kinds;                                                    /* as above */
    rg_array face, barycentric, vertices, faces, pose, normals, normal_index; /* as above */
    rg_array origins, directions;                                             /* out [N, 3] */
    rg_array tmax, active;                                                    /* out [N] */
    double lamp, orthographic;
} rg_shadow_casting;

RG_API rg_status rg_shadow_rays(const rg_shadow_casting *arrays, rg_context *context);

/* Sets one bit of a row of shadows where the flags are true. */
typedef struct rg_shadow_marking {
    rg_array flags;  /* [N] */
    rg_array words;  /* [N], optional: zeros */
    rg_array result; /* out [N] */
    double bit;
} rg_shadow_marking;

RG_API rg_status rg_mark_shadows(const rg_shadow_marking *arrays, rg_context *context);

/* Composites each pixel's layers, of which the first is the nearest. */
typedef struct rg_layer_merging {
    rg_array layers; /* [N, K, 4], premultiplied, with K up to 32 */
    rg_array color;  /* out [N, 4] */
} rg_layer_merging;

RG_API rg_status rg_merge_layers(const rg_layer_merging *arrays, rg_context *context);
RG_API rg_status rg_merge_layers_vjp(const rg_layer_merging *arrays,
                                     const rg_layer_merging *gradients, rg_context *context);
RG_API rg_status rg_merge_layers_jvp(const rg_layer_merging *arrays,
                                     const rg_layer_merging *tangents, rg_context *context);

typedef struct rg_pixel_labeling {
    rg_array face;    /* [N], or -1 */
    rg_array labels;  /* [F] */
    rg_array faces;   /* [F, 3] */
    rg_array label;   /* out [N], or -1 */
    rg_array visible; /* out [images, vertices]: whether a face of the vertex shows in the image */
    /* Each image has an equal share of the rows. Indices count modulo `vertices`. */
    double images, vertices;
} rg_pixel_labeling;

/* Gives each pixel its face's label, and marks the vertices whose faces show. */
RG_API rg_status rg_label_pixels(const rg_pixel_labeling *arrays, rg_context *context);

#endif
