/* A provider that needs no GPU. Name its library in RAYGRAD_CUDA_PROVIDER.
 *
 * Each of its two devices is a process, so the host faults on a device's pointers and a device
 * cannot see the host's. Blocks start full of junk and end before a guard page. Work runs only when
 * it is waited for, a stream at a time, and a launch's threads run in a scrambled order.
 *
 * Threads run the host's build of a task, or with RAYGRAD_EMULATOR_KERNELS nvcc's, from the library
 * that tests/ptx makes.
 *
 * With RAYGRAD_EMULATOR=inline it works at once and in the caller's memory instead, so that any
 * array can pose as a device's. */
#ifndef TESTS_EMULATOR_H
#define TESTS_EMULATOR_H

#include "base/provider.h"

/* Exported as raygrad_emulator. */
typedef struct emulator_controls {
    long launches, waits, allocations, live_blocks;
    long failing_allocation; /* the one with this number fails; -1 for none */
    /* Between these, as in a CUDA graph's capture, work on the stream is recorded, and waiting or
     * allocating fails. The recording replaces the last. */
    void (*begin_capture)(void *stream);
    void (*end_capture)(void);
    void (*replay)(void);
} emulator_controls;

#endif
