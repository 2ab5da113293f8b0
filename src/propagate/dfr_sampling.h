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

RG_KERNEL int32_t live_states(const rg_job *lanes) {
    return *(const int32_t *)lanes->ports[LANES_LIVE_STATES].value;
}

/* A lane has so many edges from its state, and draws each further one from so many. */
RG_KERNEL int given_edges(const rg_job *lanes) { return (int)rg_dim(&lanes->dims, 'O'); }
RG_KERNEL uint32_t edge_choices(const rg_job *lanes) { return (uint32_t)rg_dim(&lanes->dims, 'H'); }

#endif
