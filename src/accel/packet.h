/* Neighboring rays that run alike travel as one packet: boxes are tested against bounds on all of
 * its rays (Boulos, Wald and Shirley, 2006), and triangles against each. A packet that turns out
 * wide for the geometry is given up and left to the single rays, which find the same hits. A group
 * that runs two ways, as after a reflection at a corner, makes two packets.
 *
 * In packet_walk_simd.c the lanes are a node's slots; in packet_rays_simd.c they are rays. */
#ifndef RG_ACCEL_PACKET_H
#define RG_ACCEL_PACKET_H

#include "accel/ray_search.h"
#include "backend/cpu/simd.h"

/* For each axis, the extremes that reach a near plane soonest and a far plane latest. */
typedef struct rg_beam {
    float near_origin[3], near_inverse[3], far_origin[3], far_inverse[3];
    float tmin;
    steering steering;
} rg_beam;

enum { RG_PACKET_FIELDS = 28, RG_PACKETS_IN_FLIGHT = 16 };

typedef struct rg_packet {
    _Alignas(64) float rays[RG_PACKET_FIELDS * RG_PACKET]; /* laid out by packet_rays_simd.c */
    rg_beam beam;
    float best; /* no ray needs a hit beyond this */
    int32_t id_offset;
    rg_ray_group *group;
    unsigned taken; /* a bit for each of the group's rays that this packet settles */
} rg_packet;

typedef struct rg_packet_source {
    const rg_ray_batch *batch;
    rg_ray_groups *groups;
    int32_t next_group, group_count;
    int32_t failures; /* doubles while packets keep failing; a quarter as many groups are skipped */
    int32_t split;    /* the group that was split last */
    uint32_t halves;  /* RG_PACKET bits for each of its halves that is still to start */
} rg_packet_source;

static inline void rg_note_failed_packet(rg_packet_source *source) {
    source->next_group += source->failures / 4;
    source->failures = RG_MIN(2 * source->failures + 1, 256);
}

typedef struct rg_packet_visit {
    rg_packet *packet;
    const char *leaf;
} rg_packet_visit;

typedef enum rg_packet_entry { RG_PASSES_BY, RG_ENTERS, RG_FALLS_APART } rg_packet_entry;

/* Finds the next group that makes a packet; false if none is left. */
bool RG_ENTRY(rg_packet_start)(rg_packet_source *source, rg_packet *packet);
/* `triangles` lists those to test, as visit * RG_WIDTH + slot. */
void RG_ENTRY(rg_packet_test)(const rg_packet_source *source, const rg_packet_visit *visits,
                              int count, const int32_t *triangles, int triangle_count);
/* Changes the beam unless it passes by. */
rg_packet_entry RG_ENTRY(rg_packet_enter)(const rg_packet_source *source, rg_packet *packet,
                                          const rg_instance *instance);
/* Must be called on leaving an instance. */
void RG_ENTRY(rg_packet_settle)(const rg_packet_source *source, rg_packet *packet);
void RG_ENTRY(rg_packet_finish)(rg_packet_source *source, rg_packet *packet);

#endif
