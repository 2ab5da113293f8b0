/* Kernels over sampled signals. A port's `length` is the step from one link's samples to the next
 * link's. A link has a whole number of blocks of rows, so that no lanes straddle two. */
#ifndef RG_ACOUSTICS_SIGNALS_H
#define RG_ACOUSTICS_SIGNALS_H

#include "acoustics/ports.h"
#include "backend/backend.h"

#define SIGNAL_SAMPLES 'U'
#define FIRST_LINK 'X'

enum { BLOCK = 16, PULSE_REACH = 40, PULSE_TAPS = 2 * PULSE_REACH + 1 };

RG_KERNEL int64_t in_whole_blocks(int64_t samples) { return (samples + BLOCK - 1) / BLOCK * BLOCK; }

/* With F a filter: SUM = BASE + sign F(IN - LESS), and REST = IN - F(IN). Only TAPS is required.
 * F has its taps `spacing` samples apart, and is even or odd. */
enum { STEP_BASE, STEP_IN, STEP_LESS, STEP_SUM, STEP_REST, STEP_TAPS };
enum { STEP_SPACING, STEP_SIGN, STEP_IS_ODD };

/* Pulses and noise. KEYS has each path's link and sample, sorted; ORDER the paths in that order;
 * and PULSES their shapes. SIGNALS has a link's bands `width` apart. */
enum { RENDER_DELAY, RENDER_AMPLITUDE, RENDER_QUADRATURE, RENDER_SOURCE, RENDER_MICROPHONE };
enum { RENDER_ENERGY = RENDER_MICROPHONE + 1, RENDER_SIGNALS, RENDER_KEYS, RENDER_ORDER };
enum { RENDER_PULSES = RENDER_ORDER + 1, PULSE_WIDTH = 8 };
enum { RENDER_SOURCES, RENDER_MICROPHONES, RENDER_SAMPLES, RENDER_RATE, RENDER_BIN, RENDER_SEED };
#define FIRST_PATH 'Y'

/* A path's key is its link times this, plus its nearest sample. */
RG_KERNEL int64_t keys_per_link(int64_t samples) { return samples + (int64_t)2 * PULSE_TAPS; }

#if RG_HOST
/* The octave filters, and room for a batch of links. */
typedef struct rg_filter_bank {
    rg_dtype precision;
    int64_t samples, links;
    double rate;
    rg_port_data taps[2][BANDS]; /* by the band whose lower edge they cut at: even, and odd */
    rg_port_data spare[2];
} rg_filter_bank;

/* How many links to take at once. No result depends on it. */
int64_t rg_links_in_batch(int64_t links, int64_t samples, const rg_arena *arena);

rg_port_data rg_new_signals(const rg_filter_bank *bank, int bands, rg_arena *arena);
rg_port_data rg_signals_from(rg_port_data signals, int64_t link, rg_dtype precision);

/* Needs the first four members. */
void rg_prepare_filters(rg_filter_bank *bank, rg_arena *arena);

/* The lowest band of `bands` reaches down to 0 Hz unless it is `bounded`. `quadrature` may have no
 * value. Each of these is the other's transpose. */
void rg_merge_bands(const rg_filter_bank *bank, rg_port_data bands, rg_port_data quadrature,
                    bool bounded, rg_port_data signal, rg_arena *arena);
void rg_split_bands(const rg_filter_bank *bank, rg_port_data signal, bool bounded,
                    rg_port_data bands, rg_port_data quadrature, rg_arena *arena);

/* Runs a kernel that adds into nothing, and reports no progress. */
void rg_run_quietly(const rg_row_kernel *kernel, const rg_job *job, int64_t rows, rg_arena *arena);
#endif

#endif
