#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local char message[RG_MESSAGE_SIZE];

void rg_set_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
}

const char *rg_last_error(void) { return message; }

const char *rg_version(void) { return RG_VERSION; }
