#ifndef RAYGRAD_POINTS_H
#define RAYGRAD_POINTS_H

#include "raygrad/base.h"

#endif
