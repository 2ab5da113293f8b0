#ifndef RG_MESH_WELD_H
#define RG_MESH_WELD_H

#include "base/memory.h"

/* Gives [count, 3] vertices equal numbers where they have equal coordinates. Which of two places
 * gets the smaller number depends on their coordinates alone. */
void rg_number_places(const void *vertices, rg_dtype precision, int64_t count, int32_t *places,
                      rg_arena *arena);

#endif
