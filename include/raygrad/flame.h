/* Fractal flames: the chaos game, as points or as sums in pixels or voxels, and tone mapping.
 * The Python package reads documents and compiles transforms into the arrays described here. */
#ifndef RAYGRAD_FLAME_H
#define RAYGRAD_FLAME_H

#include "raygrad/base.h"

/* ---- Programs ---- */

/* An instruction is five integers: opcode, t, a, b, c. The first four after the opcode are
 * registers, but for those that take `constants[c]`, written k here. Truth is 1 and 0. */
typedef enum rg_flame_opcode {
    RG_FLAME_CONSTANT,     /* t = k */
    RG_FLAME_SHIFT,        /* t = a + k */
    RG_FLAME_SCALE,        /* t = a k */
    RG_FLAME_SCALE_ADD,    /* t = a k + b */
    RG_FLAME_INTO,         /* t = k / a */
    RG_FLAME_ADD,          /* t = a + b */
    RG_FLAME_SUBTRACT,     /* t = a - b */
    RG_FLAME_MULTIPLY,     /* t = a b */
    RG_FLAME_MULTIPLY_ADD, /* t = a b + c, rounded twice */
    RG_FLAME_DIVIDE,       /* t = a / b */
    RG_FLAME_MINIMUM,      /* t = a < b ? a : b */
    RG_FLAME_MAXIMUM,      /* t = a > b ? a : b */
    RG_FLAME_LESS,         /* t = a < b */
    RG_FLAME_AT_MOST,      /* t = a <= b */
    RG_FLAME_EQUAL,        /* t = a == b */
    RG_FLAME_SELECT,       /* t = a ? b : c */
    RG_FLAME_ABSOLUTE,     /* t = |a| */
    RG_FLAME_FLOOR,
    RG_FLAME_ROOT,
    RG_FLAME_EXPONENTIAL,
    RG_FLAME_LOGARITHM,
    RG_FLAME_SINE_COSINE, /* t = sin(2 pi a), b = cos(2 pi a) */
    RG_FLAME_ANGLE,       /* t = atan2(a, b) */
    RG_FLAME_HASH1,       /* t = pcg, pcg2d or pcg3d of the float32 bits of a, b and c, in [0, 1) */
    RG_FLAME_HASH2,
    RG_FLAME_HASH3,
    RG_FLAME_RANDOM,   /* t = the step's draw number k, in [0, 1) */
    RG_FLAME_CALLBACK, /* t, t + 1, t + 2 = callback number constants[c] of the point; its
                        * parameters are the constants after that, as many as the next says */
    RG_FLAME_OPCODES
} rg_flame_opcode;

/* A program finds the point and the steps since the last reset in registers 0 to 3, and leaves the
 * new point at RG_FLAME_RESULT; NaN discards it. It must write any other register before reading
 * it. A linearized program also leaves the derivatives by x, by y and by z at RG_FLAME_SLOPES. */
enum { RG_FLAME_DEPTH = 3, RG_FLAME_RESULT, RG_FLAME_SLOPES = 7, RG_FLAME_REGISTERS = 96 };

enum { RG_FLAME_MOST_ITERATORS = 1024, RG_FLAME_MOST_CALLBACKS = 256, RG_FLAME_BATCH_DRAWS = 4 };

typedef struct rg_flame_batch {
    int32_t count;
    float *x, *y, *z; /* to be replaced by the new points */
    const float *depth;
    const float *random[RG_FLAME_BATCH_DRAWS]; /* independent and uniform in [0, 1) */
    const double *parameters;
} rg_flame_batch;

/* Called from many threads at once, on the CPU only. For results to be reproducible, each new point
 * may depend on nothing but its own entries of the batch, and the parameters (16 at most). */
typedef void rg_flame_callback(const rg_flame_batch *batch, void *user);

/* Gives the number that RG_FLAME_CALLBACK takes. The same pair gets the same number again. */
RG_API rg_status rg_flame_register_callback(rg_flame_callback *callback, void *user,
                                            int32_t *number);

/* ---- The game ---- */

/* K iterators. Each applies its affine map and then its program, if it has one. */
typedef struct rg_flame_system {
    rg_array maps;        /* [K, 3, 4] */
    rg_array color_index; /* [K] a step moves a chain's place in the palette toward this */
    rg_array palette;     /* [P, 3] evenly spaced over [0, 1] */
    rg_array color_speed; /* [K] */
    rg_array opacity;     /* [K] not negative; 0 plots nothing */
    rg_array shaded;      /* [K] bool: whether the color speed grows with the length of the step */
    rg_array start;       /* [K] weights of the first iterator after a reset */
    rg_array moves;     /* [K, K] weights of j after i, or [1, K] after any; all 0 is a dead end */
    rg_array programs;  /* [K, 4] int32: where in `code` the program begins and ends, and then
                         * its linearized form, which only derivatives by `maps` need */
    rg_array code;      /* [I, 5] int32 */
    rg_array constants; /* [Q] */
} rg_flame_system;

typedef struct rg_flame_rules {
    double chains;       /* independent, each with random numbers of its own */
    double seed;         /* a whole number up to 2^53 */
    double entropy;      /* the chance of a reset at each step */
    double warmup;       /* the least number of steps since a reset that is plotted */
    double burn_in;      /* the most unrecorded steps that bring a chain to equilibrium */
    double start_radius; /* half the median distance of a reset from the origin */
    double final_chance; /* that the last iterator is applied to the plotted copy of a point */
    double planar;       /* 1 for flam3's rules: resets are in [-1, 1]^2, colors do not wrap, and a
                          * point is lost beyond 1e10 instead of at the origin */
    double stepped;      /* 1 not to interpolate the palette */
} rg_flame_rules;

/* The columns of `tallies`, which count from the end of the burn-in. The last four are resets. */
enum {
    RG_FLAME_PLOTTED,
    RG_FLAME_STEPS,
    RG_FLAME_BY_ENTROPY,
    RG_FLAME_BY_DEAD_END,
    RG_FLAME_BY_INVALID_POINT,
    RG_FLAME_BY_ORIGIN,
    RG_FLAME_TALLIES
};

/* Each chain fills a slice of the `count` points. One that plots nothing for `patience` steps, or
 * reaches `most_steps`, gives up and leaves zeros with an iterator of -1: see its tally.
 * Derivatives by maps, color_index and palette hold the random choices fixed. */
typedef struct rg_flame_cloud {
    rg_flame_system system;
    rg_array offsets;   /* optional [chains + 1] int32: the slices; by default nearly equal */
    rg_array positions; /* out [count, 3] */
    rg_array colors;    /* out [count, 4] from the palette, and the opacity */
    rg_array shades;    /* out [count] the place in the palette */
    rg_array iterators; /* out [count] int32 */
    rg_array tallies;   /* out [chains, 6] int32 */
    rg_flame_rules rules;
    double count, patience, most_steps;
} rg_flame_cloud;

RG_API rg_status rg_flame_points(const rg_flame_cloud *arrays, rg_context *context);
RG_API rg_status rg_flame_points_vjp(const rg_flame_cloud *arrays, const rg_flame_cloud *gradients,
                                     rg_context *context);
RG_API rg_status rg_flame_points_jvp(const rg_flame_cloud *arrays, const rg_flame_cloud *tangents,
                                     rg_context *context);

/* With (a, b, c) = axes (p - origin), the first three see a to the right, b up and c ahead. In the
 * last two, (a, b, c) counts rows, columns and layers; a plane ignores c. */
typedef enum rg_flame_projection {
    RG_FLAME_PERSPECTIVE,
    RG_FLAME_EQUIRECTANGULAR,
    RG_FLAME_FISHEYE,
    RG_FLAME_PLANE,
    RG_FLAME_VOXELS
} rg_flame_projection;

/* A sum counts in units of 2^-20. One sample weighs at most 1024, and colors are cut to [0, 1]. */
enum { RG_FLAME_UNIT = 1 << 20 };

/* Takes each chain `steps` further, and adds (weight * rgb, weight) of what it plots to the cells.
 * To continue, give a call the last three results of the one before. A chain's steps in all may
 * number 2^30. */
typedef struct rg_flame_histogram {
    rg_flame_system system;
    rg_array origin; /* [3] */
    rg_array axes;   /* [3, 3] */
    rg_array lens;   /* [5] 1 / tan(half the horizontal angle), aperture, focus distance, depth of
                      * field and fog */
    rg_array earlier_sums, earlier_state, earlier_phase; /* optional */
    rg_array sums;  /* out [rows * columns * layers + 1, 8] int32, aligned to 8 bytes: four uint64 a
                     * cell. The last has what fell outside the voxels. Row 0 is an image's top */
    rg_array state; /* out [chains, 4] */
    rg_array phase; /* out [chains, 3] int32 */
    rg_array tallies; /* out [chains, 6] int32, of this call */
    rg_flame_rules rules;
    double steps, projection, rows, columns, layers;
    double copies; /* how many threads of the CPU get 16 bytes a cell to themselves, which is much
                    * faster than sharing `sums`. It never changes the results */
} rg_flame_histogram;

RG_API rg_status rg_flame_accumulate(const rg_flame_histogram *arrays, rg_context *context);

/* A cell of total weight w has the level gain * ln(1 + exposure * w), which gamma turns into its
 * alpha (Draves and Reckase, 2008). */
typedef struct rg_flame_picture {
    rg_array sums;     /* [M + 1, 8] from rg_flame_accumulate */
    rg_array means;    /* out [M, 4] the mean color, and exposure * w */
    rg_array image;    /* out [M, 4] RGBA in [0, 1], over the background */
    rg_array smoothed; /* out [M, 4] the same, blurred by up to 9 pixels where alpha is under 0.4 */
    double columns, exposure, gain, gamma, gamma_threshold, vibrancy, background[3];
} rg_flame_picture;

RG_API rg_status rg_flame_develop(const rg_flame_picture *arrays, rg_context *context);

#endif
