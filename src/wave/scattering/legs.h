/* The two legs of a scattered path: from the source to the rough vertex, and from the target to it.
 *
 * A reflection is its own transpose with the ray reversed. So a receiver's response to a field is
 * that field's product with the one that the receiver would send, and both legs are alike. */
#ifndef RG_WAVE_SCATTERING_LEGS_H
#define RG_WAVE_SCATTERING_LEGS_H

#include "wave/material_arrays.h"

enum { RG_MOST_CHAIN_DEPTH = 8 };

/* What is known at a chain's last reflection, or at its end point if it has none: the position, the
 * field, and the length so far in two parts. It is all infinite in an inert row. */
enum { RELAY_POINT = 0, RELAY_FIELD = 3, RELAY_LENGTH = 9, RELAY_WIDTH = 11 };

/* The ports of the kernel that follows a chain. */
enum { CHAIN_ACTIVE, CHAIN_END, CHAIN_AXIS, CHAIN_RELAY };
enum { CHAIN_POINTS = MATERIAL_PORTS_END, CHAIN_NORMALS, CHAIN_MATERIAL, CHAIN_DEPTH };

/* Two of each, in a kernel for the vertex. A leg has either an end point or a relay. */
enum { LEG_END = MATERIAL_PORTS_END, LEG_AXIS = LEG_END + 2, LEG_RELAY = LEG_AXIS + 2 };
enum { LEG_PORTS_END = LEG_RELAY + 2 };

/* The first option of every operation with legs, and one that a chain's stage sets for itself. */
enum { LEGS_ISOTROPIC, CHAIN_REVERSED };

#if RG_HOST
/* Where the arrays of the macros below stand, counted from their first. */
enum { ENDS_SOURCE, ENDS_TARGET, ENDS_TX, ENDS_RX, ENDS_ARRAY_COUNT };
enum {
    CHAIN_ARRAY_COUNT = 4,
    CHAINS_ARRAY_COUNT = 2 * CHAIN_ARRAY_COUNT + RG_MATERIAL_ARRAY_COUNT
};

/* clang-format off */
#define ENDS_ARRAYS(tx_flags) \
    {"source", "N,3", RG_DIFFERENTIABLE}, {"target", "N,3", RG_DIFFERENTIABLE}, \
    {"tx_polarization", "N,3", RG_DIFFERENTIABLE | (tx_flags)}, \
    {"rx_polarization", "N,3", RG_DIFFERENTIABLE}
#define CHAIN_ARRAYS(name, slots, bound) \
    {name "_points", "N," slots ",3", RG_DIFFERENTIABLE | RG_OPTIONAL}, \
    {name "_normals", "N," slots ",3", RG_DIFFERENTIABLE | RG_OPTIONAL}, \
    {name "_material_id", "N," slots, RG_OPTIONAL, RG_INDEX}, \
    {name "_depth", "N", RG_OPTIONAL, RG_INDEX, bound}
#define CHAINS_ARRAYS \
    CHAIN_ARRAYS("before", "B", 'D'), CHAIN_ARRAYS("after", "C", 'F'), RG_MATERIAL_ARRAYS
#define RELAY_ARRAYS \
    {"source_relay", "N,11", RG_INTERNAL | RG_DIFFERENTIABLE}, \
    {"target_relay", "N,11", RG_INTERNAL | RG_DIFFERENTIABLE}
#define ISOTROPIC_OPTION {"isotropic", 0, 0, 1, true}

#define CHAIN_STAGE(function, active, end, chain, materials, relay) \
    {.procedure = (function), .differentiates = true, .rows = 'N', \
     .ports = {{RG_READS, active}, {RG_READS, end}, {RG_READS, (end) + ENDS_TX}, \
               {RG_WRITES, relay}, RG_MATERIAL_PORTS(materials, 1, "B"), {RG_READS, chain}, \
               {RG_READS, (chain) + 1}, {RG_READS, (chain) + 2}, {RG_READS, (chain) + 3}}}
#define CHAIN_STAGES(active, ends, chains, relays) \
    CHAIN_STAGE(rg_follow_chain, active, ends, chains, (chains) + 2 * CHAIN_ARRAY_COUNT, relays), \
    CHAIN_STAGE(rg_follow_chain_back, active, (ends) + 1, (chains) + CHAIN_ARRAY_COUNT, \
                (chains) + 2 * CHAIN_ARRAY_COUNT, (relays) + 1)
#define DIRECT_LEG_PORTS(ends) \
    [LEG_END] = {RG_READS, ends}, {RG_READS, (ends) + 1}, {RG_READS, (ends) + ENDS_TX}, \
    {RG_READS, (ends) + ENDS_RX}
#define RELAYED_LEG_PORTS(ends, relays) \
    [LEG_AXIS] = {RG_READS, (ends) + ENDS_TX}, {RG_READS, (ends) + ENDS_RX}, {RG_READS, relays}, \
    {RG_READS, (relays) + 1}
/* clang-format on */

rg_status rg_follow_chain(const rg_job *job, rg_arena *arena);
rg_status rg_follow_chain_back(const rg_job *job, rg_arena *arena);

/* For CHAINS_ARRAYS that begin at `first`. */
rg_status rg_resolve_chains(int first, const rg_call *call, rg_plan *plan);
#endif

#endif
