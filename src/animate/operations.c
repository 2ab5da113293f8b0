#include "base/operation.h"

/* clang-format off */
#define OPERATIONS(X) \
    X(compose_transforms)
/* clang-format on */

RG_AREA(animate, OPERATIONS);
