#ifndef RAYGRAD_SURFELS_H
#define RAYGRAD_SURFELS_H

#include "raygrad/base.h"

#endif
