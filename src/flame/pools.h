#ifndef RG_FLAME_POOLS_H
#define RG_FLAME_POOLS_H

/* The most chains that a thread of the CPU advances together: few enough for the first cache, and
 * enough that each iterator's share fills its vectors. */
enum { POOL_CHAINS = 512 };

#endif
