#ifndef RG_BACKEND_CPU_SORT_H
#define RG_BACKEND_CPU_SORT_H

#include "backend/backend.h"

void rg_sort_on_host(const rg_sorting *sorting, rg_arena *arena);
void rg_scan_on_host(int32_t *values, int64_t count);

#endif
