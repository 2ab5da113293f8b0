#ifndef RG_FLAME_CALLBACKS_H
#define RG_FLAME_CALLBACKS_H

#include "raygrad/flame.h"

int32_t rg_flame_callback_count(void);
void rg_flame_call_back(int32_t number, const rg_flame_batch *batch);

#endif
