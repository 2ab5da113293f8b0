/* A stage that finds, for each probe, the nearest point of an index of up to three columns. A probe
 * is a face; or without faces, a point that measures by the L1 norm. Neither distance is less than
 * that between boxes, so one search serves both. */
#ifndef RG_POINTS_PROBE_SEARCH_H
#define RG_POINTS_PROBE_SEARCH_H

#include "backend/items.h"

enum { PROBE_POINTS, PROBE_OFFSETS, PROBE_NEAREST, PROBE_FACES };

#if RG_HOST
rg_procedure rg_search_from_probes;
#endif

#endif
