#ifndef RG_BASE_STATUS_H
#define RG_BASE_STATUS_H

#include "base/portable.h"
#include "raygrad/base.h"

enum { RG_MESSAGE_SIZE = 400 };

#if defined(__MINGW32__) && !defined(__clang__)
#define RG_FORMAT gnu_printf /* `printf` would mean Microsoft's dialect, which we do not link */
#else
#define RG_FORMAT printf
#endif

void rg_set_error(const char *format, ...) __attribute__((format(RG_FORMAT, 1, 2), cold));

/* Records the message for rg_last_error and yields the status. */
#define RG_FAIL(status, ...) (rg_set_error(__VA_ARGS__), (status))

#define RG_TRY(expression)                                                                         \
    do {                                                                                           \
        rg_status tried = (expression);                                                            \
        if (tried != RG_OK)                                                                        \
            return tried;                                                                          \
    } while (0)

#define RG_REQUIRE(pointer)                                                                        \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return RG_FAIL(RG_INVALID_ARGUMENT, #pointer " is NULL");                              \
    } while (0)

#define RG_MIN(a, b) ((a) < (b) ? (a) : (b))
#define RG_MAX(a, b) ((a) > (b) ? (a) : (b))
#define RG_BIT(index) (UINT32_C(1) << (index))
#define RG_ARRAY_BIT(index) (UINT64_C(1) << (index))

#endif
