#include "base/operation.h"

/* clang-format off */
#define OPERATIONS(X) \
    X(visible) X(visible_pair) X(visible_chain) X(visible_edge) X(penetrate)
/* clang-format on */

RG_AREA(visibility, OPERATIONS);
