/* Rays that carry energy, for the late tail and the diffuse walk. */
#ifndef RG_ACOUSTICS_TAIL_H
#define RG_ACOUSTICS_TAIL_H

#include "acoustics/ports.h"
#include "propagate/flight.h"

enum { TAIL_ENERGY = WALL_AIR + 1, TAIL_DAMPED, TAIL_VISITS, TAIL_REACH };
enum { TAIL_MICROPHONES = PATH_DIRECTION, TAIL_GOING = PATH_ACTIVE, TAIL_BOX = PATH_TX_AXIS };
enum { TAIL_SOURCE_PATTERN = FLIGHT_PORTS_END };
enum { TAIL_MICROPHONE_PATTERN = TAIL_SOURCE_PATTERN + PATTERN_ARRAYS };

/* An operation's options. Its kernels find them from TAIL_OPTIONS on, after an emitter's. */
enum { TAIL_RAYS, TAIL_SEED, TAIL_BOUNCES, TAIL_ORDER, TAIL_BINS, TAIL_INTERVAL };
enum { TAIL_SPEED = TAIL_INTERVAL + 1, TAIL_RADIUS, TAIL_OPTIONS = RAYS_SEED + 1 };
enum { WALK_MATERIALS = TAIL_ORDER };

_Static_assert(TAIL_OPTIONS + TAIL_RADIUS < RG_MAX_OPTIONS, "they fit");

#define TAIL_SOURCE 'Q'
#define TAIL_LEGS_AT_ONCE 'L' /* whose terms are summed together */
/* A VJP flies each ray twice: to add up what it contributes, and then, with this set, to give each
 * wall the part that came after it (Vicini, Speierer and Jakob, 2021). */
#define TAIL_REPLAYS 'P'
#define TAIL_MOVES 'Y' /* whether the walls' positions have derivatives */

/* A time's derivative is a difference over so small a part of it, which evens out the noise. */
enum { TIME_PARTS = 24 };

enum {
    STATE_DISTANCE = STATE_LAST_POINT + 3,
    STATE_SCATTERED,
    STATE_ENERGY,
    /* The chance of the ray's choices so far in each band, over its mean among bands. */
    STATE_LIKELIHOOD = STATE_ENERGY + BANDS,
    /* In a JVP the tangent of ln energy; in a VJP what the ray has yet to contribute. */
    STATE_ADJOINT = STATE_LIKELIHOOD + BANDS,
    /* The rest is for moving walls. The first is like the adjoint, for the distance. */
    STATE_DELAY = STATE_ADJOINT + BANDS,
    STATE_WAS_TURNED, /* whether the leg began by scattering */
    STATE_START_FACE, /* as the bits of a real */
    STATE_START_WEIGHTS,
    STATE_SOUND_REALS = STATE_START_WEIGHTS + 3
};

/* A microphone listens in a ball less what walls hide. For each cell of equal solid angle it has a
 * radius, and after those the reciprocal of its volume. */
enum { REACH_SIDE = 16, REACH_CELLS = REACH_SIDE * REACH_SIDE, REACH_WIDTH };

#endif
