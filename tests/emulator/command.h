/* What an emulated device does. */
#ifndef TESTS_EMULATOR_COMMAND_H
#define TESTS_EMULATOR_COMMAND_H

#include "base/provider.h"

typedef enum action { MAP, UNMAP, COPY, RECEIVE, SEND, LAUNCH, SORT, SCAN, ANSWER } action;

enum { PAGE = 4096, MOST_ARGUMENT_BYTES = 4096 };

typedef void ptx_kernel(const void *arguments, const rg_span *span, uint32_t block, uint32_t lane);

/* Only the arguments in use are stored and sent. */
typedef struct command {
    action action;
    char *target;
    const char *source;
    size_t bytes, argument_bytes;
    rg_task_function *function;
    ptx_kernel *translated; /* optional, in its place */
    rg_span span;
    rg_sorting sorting;
    rg_scratch scratch;
    _Alignas(16) char arguments[MOST_ARGUMENT_BYTES];
} command;

enum { CHANNEL_BYTES = 1 << 17 };

/* One end of a socket. What is sent may be kept until something must be received. */
typedef struct channel {
    int socket;
    size_t unsent, received, taken;
    char outgoing[CHANNEL_BYTES], incoming[CHANNEL_BYTES];
} channel;

/* RECEIVE, SEND and ANSWER use the channel. False on failure. */
bool execute(const command *c, channel *host);

bool send_all(channel *c, const void *data, size_t bytes);
bool receive_all(channel *c, void *data, size_t bytes);

/* A device's process. */
_Noreturn void serve(int socket);

#endif
