#include "base/operation.h"

#define OPERATIONS(X) X(flame_points) X(flame_accumulate) X(flame_develop)

RG_AREA(flame, OPERATIONS);
