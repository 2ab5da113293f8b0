/* How lanes are sampled for a receiver grid. */
#ifndef RG_PROPAGATE_DFR_SAMPLING_H
#define RG_PROPAGATE_DFR_SAMPLING_H

#include "propagate/dfr_lineup.h"
#include "propagate/receiver_grid.h"

typedef enum rg_dfr_strategy {
    RG_DFR_DIRECT,  /* to a random point of the grid */
    RG_DFR_KELLER,  /* along a random ray of the last edge's cone */
    RG_DFR_SUFFIX,  /* the same, reflected by whatever it hits */
    RG_DFR_CENTERS, /* from every state to the center of every cell */
} rg_dfr_strategy;

/* A batch's options. A strategy's samples are numbered from 0. */
enum {
    SAMPLING_STRATEGY = LANES_OPTIONS,
    SAMPLING_FIRST,
    SAMPLING_SEED,
    SAMPLING_SOBOL,
    SAMPLING_DIRECT, /* this and the next: how many samples of each kind could find these paths */
    SAMPLING_CONE,
    SAMPLING_REACH, /* a distance within which a ray has left the scene */
    SAMPLING_GRID
};

#endif
