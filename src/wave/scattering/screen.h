/* The integral of a phase screen over triangles, by quadrature.
 *
 * Its kernel has a row for each group of a triangle's nodes, so that a row adds few enough terms
 * into the height map's gradient. Each term has the four corners of one cell of the map. */
#ifndef RG_WAVE_SCATTERING_SCREEN_H
#define RG_WAVE_SCATTERING_SCREEN_H

#include "base/operation.h"

enum { SCREEN_GROUP_NODES = 16, SCREEN_GAUSS_NODES = 256, SCREEN_MOST_NODES = 1 << 16 };

/* `rates` are the turns of phase along the triangle's two edges from corner 0, and per meter of
 * height. A group's part is its share of the mean of the phasor, which is 1 at the centroid. */
enum { SCREEN_HEIGHTS, SCREEN_UV, SCREEN_NODES, SCREEN_LIVE, SCREEN_RATES, SCREEN_PARTS };

/* The ports of the kernel that adds the parts and scales their sum. */
enum { SUM_PARTS, SUM_LIVE, SUM_AREA, SUM_WEIGHT, SUM_INTEGRAL, SUM_VALUE, SUM_GAIN, SUM_TOTAL };
enum { SUM_VALID = SUM_TOTAL + 1 };

#if RG_HOST
/* The stage, whose map is [H, W], and which has G groups for each of N rows. */
rg_status rg_integrate_screen(const rg_job *job, rg_arena *arena);
#endif

#endif
