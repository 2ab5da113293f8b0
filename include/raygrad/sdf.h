#ifndef RAYGRAD_SDF_H
#define RAYGRAD_SDF_H

#include "raygrad/base.h"

#endif
