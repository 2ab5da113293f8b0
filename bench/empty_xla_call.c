/* A handler for XLA that does nothing, to compare ours with. */
#include "../python/binding/xla_abi.h"

void *do_nothing(const xla_frame *frame) {
    const xla_extension *extension = frame->head.extension;
    if (extension && extension->kind == XLA_ASKS_FOR_VERSION)
        extension->facts->version = (xla_version){{sizeof(xla_version)}, 0, 3};
    return NULL;
}
