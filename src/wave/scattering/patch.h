/* The ports of the kernel for all of a patch's field but its integral, besides those of legs.h.
 * It has either the materials and an id, or the two reflection terms and the frequency. */
#ifndef RG_WAVE_SCATTERING_PATCH_H
#define RG_WAVE_SCATTERING_PATCH_H

#include "wave/scattering/legs.h"

enum { PATCH_ACTIVE, PATCH_CORNERS, PATCH_R_TE, PATCH_R_TM };
enum { PATCH_MATERIAL = LEG_PORTS_END, PATCH_COSINE, PATCH_SPREADING };

/* The mean phasor of screen.h, times `area`, is the integral, and times `weight` the value. */
enum { PATCH_LIVE = PATCH_SPREADING + 1, PATCH_RATES, PATCH_AREA, PATCH_WEIGHT };

#endif
