/* For tests of CUDA devices, real or emulated. */
#ifndef TESTS_DEVICES_H
#define TESTS_DEVICES_H

#include "../emulator/emulator.h"
#include "harness.h"
#include "raygrad/operation.h"

/* Ends the program as skipped, saying why, if there is no device. */
void require_device(void);

/* NULL on a real device. */
emulator_controls *emulator(void);

/* A copy on that device, or the array itself if it is there or not given. Copies last until
 * free_copies. */
rg_array copy_to(int32_t device, rg_array array);
void free_copies(void);

/* Equal bytes, except that NaNs may differ. Both are the host's. */
bool are_same(const rg_array *a, const rg_array *b);

/* Runs a call of host arrays on copies, in a workspace of exactly the stated size, and fetches the
 * results. Returns its status, or else its deferred error. The emulator runs it as a captured
 * graph, twice. */
rg_status run_on_device(const rg_op *op, rg_call *call, int32_t device,
                        bool allow_nondeterministic);

#endif
