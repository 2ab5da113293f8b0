/* The ports of the kernels that add up radio maps, in array order. */
#ifndef RG_PROPAGATE_MAP_SUMS_H
#define RG_PROPAGATE_MAP_SUMS_H

enum { PRECODED_A, PRECODED_CELL, PRECODED_WEIGHTS, PRECODED_POWER };
enum { COMBINED_FIRST, COMBINED_SECOND, COMBINED_FACTOR, COMBINED_RESULT };

#endif
