/* Writing host arrays to a device. */
#include "devices.h"

static void small_writes_take_the_source_at_once_and_never_wait(void) {
    static const int64_t sizes[] = {0, 1, 2047, 2048, 2049, 9000};
    for (size_t k = 0; k < sizeof sizes / sizeof *sizes; k++) {
        int64_t size = sizes[k];
        uint8_t *source = NEW(uint8_t, size + 2), *expected = NEW(uint8_t, size + 2);
        rg_array whole = RG_ARRAY(source, size + 2), there = copy_to(RG_CUDA(0), whole);
        for (int64_t i = 1; i <= size; i++)
            source[i] = expected[i] = (uint8_t)(1 + below(255));
        rg_array inner = rg_on_device(RG_CUDA(0), RG_ARRAY((uint8_t *)there.data + 1, size));
        long waits = emulator() ? emulator()->waits : 0;
        OK(rg_array_write(inner, RG_ARRAY(source + 1, size), NULL));
        CHECK(!emulator() || emulator()->waits == waits);
        memset(source, 7, (size_t)size + 2);
        OK(rg_array_copy(whole, there, NULL));
        CHECK(memcmp(source, expected, (size_t)size + 2) == 0);
    }
    free_copies();
}

static void a_write_needs_a_host_array_of_the_same_shape(void) {
    float values[3] = {0};
    rg_array there = copy_to(RG_CUDA(0), RG_ARRAY(values, 3));
    FAILS(rg_array_write(there, RG_ARRAY(values, 2), NULL), RG_INVALID_ARGUMENT, "shape [2]");
    FAILS(rg_array_write(there, there, NULL), RG_INVALID_ARGUMENT, "source is on cuda:0");
    free_copies();
}

void run_tests(void) {
    require_device();
    RUN(small_writes_take_the_source_at_once_and_never_wait);
    RUN(a_write_needs_a_host_array_of_the_same_shape);
}
