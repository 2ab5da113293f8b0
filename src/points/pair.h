/* The ports of the kernel that differentiates the squared distances of found pairs. */
#ifndef RG_POINTS_PAIR_H
#define RG_POINTS_PAIR_H

/* The last is there only if the stage has no slots. */
enum { PAIR_QUERY, PAIR_REFERENCE, PAIR_INDEX, PAIR_DIST2, PAIR_OWNER };

#endif
