/* The ports and tasks of the operations that mix pixels. */
#ifndef RG_SHADE_IMAGE_H
#define RG_SHADE_IMAGE_H

#include "base/job.h"

enum { SHRINK_IMAGE, SHRINK_RESULT };
enum { BLUR_IMAGE, BLUR_SIGMA, BLUR_RESULT };
enum { WARP_MATRIX, WARP_UV };
enum { WARP_IMAGES, WARP_HEIGHT, WARP_WIDTH, WARP_SOURCE_HEIGHT, WARP_SOURCE_WIDTH };

/* A filter is symmetric. It has radius + 1 weights, from the center out, and then as many tails:
 * the sums of the weights past each. */
RG_INLINE int64_t filter_length(int64_t radius) { return 2 * (radius + 1); }

/* Makes a Gaussian's filter, and after it that of its derivative by sigma, times `rate` if given.
 */
typedef struct gaussian {
    void *filters;
    const void *sigma, *rate;
    int64_t radius;
} gaussian;

/* Filters lines of `places` places, each of which has `step` numbers. */
typedef struct line_filter {
    void *target;
    const void *source, *filter;
    int64_t radius, places, step;
    bool clamps, is_transposed;
    bool adds; /* to what the target holds */
} line_filter;

/* The first matrix that cannot be used, as find_not_NAME in check.h gives it. */
typedef int64_t rg_warp_finder(const rg_array *matrix, const rg_dims *dims, rg_arena *arena,
                               const char *problem);

#endif
