/* The integral of a phase screen over triangles, by quadrature.
 *
 * Its kernel has a row for each group of a triangle's nodes, so that a row adds few enough terms
 * into the height map's gradient. Each term has the four corners of one cell of the map. */
#ifndef RG_WAVE_SCATTERING_SCREEN_H
#define RG_WAVE_SCATTERING_SCREEN_H

#include "base/operation.h"

enum { SCREEN_GROUP_NODES = 16, SCREEN_GAUSS_NODES = 256, SCREEN_MOST_NODES = 1 << 16 };

/* `rates` are the turns of phase along the triangle's two edges from corner 0, and per meter of
 * height. The phasor is 1 at the centroid, and a row is valid if it is live and its mean finite.
 * To the kernel, SCREEN_MEAN holds each group's share, but in a VJP the whole mean's gradient. */
enum {
    SCREEN_HEIGHTS,
    SCREEN_UV,
    SCREEN_NODES,
    SCREEN_LIVE,
    SCREEN_RATES,
    SCREEN_MEAN,
    SCREEN_VALID
};

/* The ports of the kernel that scales the mean. */
enum { SUM_MEAN, SUM_VALID, SUM_AREA, SUM_WEIGHT, SUM_INTEGRAL, SUM_VALUE, SUM_GAIN, SUM_TOTAL };

#if RG_HOST
/* The stage, whose map is [H, W], and which has G groups for each of N rows. */
rg_status rg_integrate_screen(const rg_job *job, rg_arena *arena);
#endif

#endif
