/* The ports and options of the kernels that follow sound. They extend those of mirror paths, and
 * the walls stand where radio's materials do. */
#ifndef RG_ACOUSTICS_PORTS_H
#define RG_ACOUSTICS_PORTS_H

#include "base/operation.h"
#include "propagate/path_ports.h"
#include "propagate/path_wedge_arrays.h"
#include "raygrad/acoustics.h"

enum { BANDS = RG_OCTAVE_BANDS };
#define LOWEST_BAND 125.0
#define NEPERS_PER_DECIBEL 0.11512925464970228420

enum { WALL_ABSORPTION = MATERIAL_EPS_R, WALL_SCATTERING, WALL_IMPEDANCE, WALL_AIR };
enum { WALL_ARRAYS = 4 };

/* Paths, in a scene or a shoebox. */
enum { SOUND_TX = TRANSFER_TX, SOUND_RX, SOUND_STEPS, SOUND_TARGET = PATH_PORTS_END };
enum { SOUND_DELAY = WALL_AIR + 1, SOUND_AMPLITUDE, SOUND_DEPARTURE, SOUND_ARRIVAL };
enum { SOUND_QUADRATURE = SOUND_TARGET + 1, SOUND_WEDGE_IDS, SOUND_WEDGES };
enum { SHOEBOX_SIZE = SOUND_QUADRATURE, SHOEBOX_WALLS = 6 };
enum { SOUND_SPEED };
enum { SHOEBOX_ORDER, SHOEBOX_SPEED, SHOEBOX_JITTER, SHOEBOX_SEED };

enum { TIMES_SABINE = SOUND_DELAY, TIMES_EYRING, TIMES_FREE_PATH, TIMES_VISITS };

/* A pattern's arrays follow one another. */
enum { PATTERN_ORIENTATION, PATTERN_OMNI, PATTERN_TABLE, PATTERN_ARRAYS };
enum { WEIGHT_AMPLITUDE, WEIGHT_DIRECTION, WEIGHT_DEVICE, WEIGHT_PATTERN };
enum { WEIGHT_RESULT = WEIGHT_PATTERN + PATTERN_ARRAYS };

/* clang-format off */
#define RG_SOUND_WALL_ARRAYS \
    {"absorption", "M,K", RG_DIFFERENTIABLE}, \
    {"scattering", "M,K", RG_DIFFERENTIABLE | RG_OPTIONAL}, \
    {"impedance", "M,K", RG_DIFFERENTIABLE | RG_OPTIONAL}, \
    {"air_loss", "K", RG_DIFFERENTIABLE | RG_OPTIONAL}
/* A row meets `walls` times as many as the dimensions in `times` multiply to. */
#define RG_SOUND_WALL_PORTS(first, walls, times) \
    [WALL_ABSORPTION] = {RG_READS, (first), walls, 0, times}, \
    {RG_READS, (first) + 1, walls, 0, times}, {RG_READS, (first) + 2, walls, 0, times}
#define RG_SOUND_SPEED_OPTION {"sound_speed", 343, 1e-3, 1e9}
#define RG_SAMPLE_RATE_OPTION {"sample_rate", 16000, 100, 1e6}
/* clang-format on */

#if RG_HOST
/* For a `resolve`. A pattern's arrays begin at `first`, and `zeniths` is its table's letter. */
rg_status rg_resolve_bands(const rg_plan *plan);
rg_status rg_resolve_sound_pattern(const rg_plan *plan, int first);

/* For a `check`: the values of the walls that begin at `first`, and of the material ids. */
rg_status rg_check_sound_walls(const rg_call *call, int first, rg_arena *arena);

/* That a box's sides are positive, and that it holds the points, if those are given. */
rg_status rg_check_shoebox(const rg_array *size, const rg_array *points, const char *name,
                           rg_arena *arena);
#endif

#endif
