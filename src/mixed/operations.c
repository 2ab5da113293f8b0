#include "base/operation.h"

/* clang-format off */
#define OPERATIONS(X) \
    X(mixed_limit) X(mixed_merge) X(mixed_occlude)
/* clang-format on */

RG_AREA(mixed, OPERATIONS);
