#ifndef RG_BACKEND_CPU_POOL_H
#define RG_BACKEND_CPU_POOL_H

#include <stdint.h>

/* Starts the workers now, so that later queries create no thread. */
void rg_pool_start(void);

/* Turns off flush-to-zero and directed rounding, which other libraries leave on and which would
 * change our bits. Returns the mode to restore. Workers always run in the standard mode. */
uint64_t rg_standard_float_mode(void);
void rg_restore_float_mode(uint64_t mode);

#endif
