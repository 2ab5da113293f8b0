#ifndef RAYGRAD_VISIBILITY_H
#define RAYGRAD_VISIBILITY_H

#include "raygrad/base.h"

#endif
