#include "base/operation.h"

#define OPERATIONS(X)                                                                              \
    X(shade_fragments) X(shadow_rays) X(mark_shadows) X(merge_layers) X(label_pixels)

RG_AREA(render, OPERATIONS);
