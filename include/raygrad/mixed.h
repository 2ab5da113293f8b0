#ifndef RAYGRAD_MIXED_H
#define RAYGRAD_MIXED_H

#include "raygrad/base.h"

#endif
