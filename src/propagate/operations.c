#include "base/operation.h"

/* clang-format off */
#define OPERATIONS(X)
/* clang-format on */

RG_AREA(propagate, OPERATIONS);
