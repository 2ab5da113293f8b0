#include "emulator.h"

#include "command.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
#define DEVICE_BYTES ((size_t)1 << 40) /* of addresses, which are never used twice */
#define MOST_BLOCK_BYTES ((size_t)1 << 32)

enum { DEVICES = 2, SHARED_BYTES = 1 << 20, ALIGNMENT = 256 };
enum {
    CRASHED = 1,
    NO_MEMORY,
    NOT_IN_A_CAPTURE,
    TOO_MANY_ARGUMENTS,
    NO_PROCESS,
    NO_SUCH_BLOCK,
    NO_SUCH_KERNEL
};

/* A command that waits on a stream, or a block that is in use. */
typedef struct entry {
    struct entry *next;
    rg_stream stream;
    command command;
} entry;

static void begin_capture(void *stream), end_capture(void), replay(void);

EXPORTED emulator_controls raygrad_emulator = {0, 0, 0, 0, -1, begin_capture, end_capture, replay};

static struct {
    pthread_mutex_t lock;
    bool is_inline, capturing;
    void *captured_stream, *kernels;
    bool is_idle[DEVICES]; /* it has answered, and has been given no stream's work since */
    char *memory, *shared;
    size_t used[DEVICES], shared_used;
    entry *pending, *recorded, *blocks;
} state = {PTHREAD_MUTEX_INITIALIZER};

static channel channels[DEVICES];

#define LOCKED(expression) (pthread_mutex_lock(&state.lock), unlock(expression))

static int unlock(int code) {
    pthread_mutex_unlock(&state.lock);
    return code;
}

static size_t bytes_of(const command *c) {
    return offsetof(command, arguments) + c->argument_bytes;
}

static int perform(int ordinal, const command *c) {
    bool fine = state.is_inline ? execute(c, NULL) : send_all(&channels[ordinal], c, bytes_of(c));
    return fine ? 0 : CRASHED;
}

static int append(entry **list, rg_stream stream, const command *c) {
    while (*list)
        list = &(*list)->next;
    *list = malloc(offsetof(entry, command) + bytes_of(c));
    if (!*list)
        return NO_MEMORY;
    memcpy(&(*list)->command, c, bytes_of(c));
    (*list)->next = NULL;
    (*list)->stream = stream;
    return 0;
}

static void remove_first(entry **list) {
    entry *first = *list;
    *list = first->next;
    free(first);
}

static int enqueue(rg_stream stream, const command *c) {
    raygrad_emulator.launches++;
    if (state.capturing && stream.handle == state.captured_stream)
        return append(&state.recorded, stream, c);
    return state.is_inline ? perform(0, c) : append(&state.pending, stream, c);
}

static int flush(rg_stream stream) {
    raygrad_emulator.waits++;
    if (state.capturing || state.is_inline)
        return state.capturing ? NOT_IN_A_CAPTURE : 0;
    for (entry **e = &state.pending; *e;) {
        if ((*e)->stream.ordinal != stream.ordinal || (*e)->stream.handle != stream.handle) {
            e = &(*e)->next;
            continue;
        }
        (void)perform(stream.ordinal, &(*e)->command);
        state.is_idle[stream.ordinal] = false;
        remove_first(e);
    }
    char answer;
    bool *is_idle = &state.is_idle[stream.ordinal];
    *is_idle = *is_idle || (!perform(stream.ordinal, &(command){ANSWER}) &&
                            receive_all(&channels[stream.ordinal], &answer, 1));
    return *is_idle ? 0 : CRASHED;
}

/* The stream that was used last goes first. */
static int flush_all(int ordinal) {
    for (;;) {
        const entry *last = NULL;
        for (const entry *e = state.pending; e; e = e->next)
            last = e->stream.ordinal == ordinal ? e : last;
        int code = flush(last ? last->stream : (rg_stream){ordinal});
        if (code || !last)
            return code;
    }
}

static int count_devices(int *count) {
    const char *mode = getenv("RAYGRAD_EMULATOR");
    state.is_inline = mode && strcmp(mode, "inline") == 0;
    const char *kernels = getenv("RAYGRAD_EMULATOR_KERNELS");
    if (kernels && !(state.kernels = dlopen(kernels, RTLD_NOW)))
        return NO_SUCH_KERNEL;
    state.memory = mmap(NULL, DEVICES * DEVICE_BYTES, PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    state.shared =
        mmap(NULL, SHARED_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (state.memory == MAP_FAILED || state.shared == MAP_FAILED)
        return NO_MEMORY;
    for (int ordinal = 0; ordinal < DEVICES && !state.is_inline; ordinal++) {
        int ends[2];
        pid_t child = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ? -1 : fork();
        if (child < 0)
            return NO_PROCESS;
        close(ends[child != 0]);
        if (!child)
            serve(ends[1]);
        channels[ordinal].socket = ends[0];
    }
    *count = DEVICES;
    return 0;
}

static const char *explain(int code) {
    static const char *const reasons[] = {"the emulated device crashed, as on an illegal address",
                                          "out of memory",
                                          "that is not permitted while a stream is being captured",
                                          "too many bytes of arguments",
                                          "the emulator could not start a process",
                                          "there is no such block",
                                          "a kernel is missing from the PTX"};
    return reasons[code - 1];
}

static int describe(int ordinal, rg_cuda_info *info) {
    *info = (rg_cuda_info){.multiprocessors = 1, .memory_bytes = MOST_BLOCK_BYTES};
    (void)snprintf(info->name, sizeof info->name, "Emulated device %d", ordinal);
    return 0;
}

static int take_block(int ordinal, size_t bytes, bool shared, void **block) {
    size_t rounded = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    size_t pages = (bytes + PAGE - 1) / PAGE * PAGE;
    if (state.capturing)
        return NOT_IN_A_CAPTURE;
    if (raygrad_emulator.allocations++ == raygrad_emulator.failing_allocation ||
        bytes > MOST_BLOCK_BYTES ||
        (shared ? state.shared_used + rounded > SHARED_BYTES
                : state.used[ordinal] + pages + PAGE > DEVICE_BYTES))
        return NO_MEMORY;
    if (shared) {
        *block = state.shared + (state.shared_used += rounded) - rounded;
        return 0;
    }
    char *first = state.memory + (size_t)ordinal * DEVICE_BYTES + state.used[ordinal];
    state.used[ordinal] += pages + PAGE;
    command map = {MAP, first, *block = first + pages - rounded, pages};
    raygrad_emulator.live_blocks++;
    return perform(ordinal, &map) ? CRASHED : append(&state.blocks, (rg_stream){ordinal}, &map);
}

static int drop_block(int ordinal, void *block) {
    entry **e = &state.blocks;
    while (*e && ((*e)->command.source != block || (*e)->stream.ordinal != ordinal))
        e = &(*e)->next;
    if (!*e)
        return NO_SUCH_BLOCK;
    command unmap = {UNMAP, (*e)->command.target, NULL, (*e)->command.bytes};
    remove_first(e);
    raygrad_emulator.live_blocks--;
    return perform(ordinal, &unmap);
}

/* -1 for the host. */
static int owner_of(const void *pointer) {
    size_t number = ((uintptr_t)pointer - (uintptr_t)state.memory) / DEVICE_BYTES;
    return number < DEVICES ? (int)number : -1;
}

static int copy_across(char *target, const char *source, size_t bytes) {
    int from = owner_of(source), to = owner_of(target);
    char *staged = from >= 0 && to >= 0 ? malloc(bytes) : NULL;
    bool fine = from < 0 || (!perform(from, &(command){SEND, NULL, source, bytes}) &&
                             receive_all(&channels[from], staged ? staged : target, bytes));
    fine = fine && (to < 0 || (!perform(to, &(command){RECEIVE, target, NULL, bytes}) &&
                               send_all(&channels[to], staged ? staged : source, bytes)));
    free(staged);
    if (!fine && from >= 0)
        state.is_idle[from] = false;
    return fine ? 0 : CRASHED;
}

static int start_copy(rg_stream stream, char *target, const char *source, size_t bytes) {
    if (state.is_inline || owner_of(source) == owner_of(target))
        return enqueue(stream, &(command){COPY, target, source, bytes});
    int code = flush(stream);
    return code ? code : copy_across(target, source, bytes);
}

static int allocate(int ordinal, size_t bytes, bool shared, void **block) {
    return LOCKED(take_block(ordinal, bytes, shared, block));
}

static int release(int ordinal, bool shared, void *block) {
    return shared ? 0 : LOCKED(drop_block(ordinal, block));
}

static int wait_for_all(int ordinal) { return LOCKED(flush_all(ordinal)); }
static int wait_for(rg_stream stream) { return LOCKED(flush(stream)); }

static int copy(rg_stream stream, void *target, const void *source, size_t bytes) {
    return LOCKED(start_copy(stream, target, source, bytes));
}

/* Goes by the symbols that task.h and row.h make. */
static ptx_kernel *find_translation(const rg_task *task) {
    static const char *const passes[] = {"forward", "vjp", "jvp"};
    const char *suffix = strstr(task->name, "_kernel"),
               *precision = task->variant % 2 ? "f64" : "f32";
    char symbol[128];
    if (suffix)
        (void)snprintf(symbol, sizeof symbol, "%.*s_%s_pass_%s", (int)(suffix - task->name),
                       task->name, passes[task->variant / 2], precision);
    else
        (void)snprintf(symbol, sizeof symbol, "rg_task_%s_%s", task->name, precision);
    return (ptx_kernel *)dlsym(state.kernels, symbol);
}

static int launch(rg_stream stream, const rg_task *task, rg_span span, const void *arguments) {
    if (task->argument_bytes + sizeof span > MOST_ARGUMENT_BYTES)
        return TOO_MANY_ARGUMENTS;
    command c = {LAUNCH, .argument_bytes = task->argument_bytes, .function = task->run,
                 .span = span};
    if (state.kernels && !(c.translated = find_translation(task)))
        return NO_SUCH_KERNEL;
    memcpy(c.arguments, arguments, task->argument_bytes);
    return LOCKED(enqueue(stream, &c));
}

static int with_scratch(rg_stream stream, command *c, int64_t count, rg_scratch *scratch) {
    scratch->bytes = (size_t)count / 8 + 1000;
    c->scratch = *scratch;
    return scratch->memory ? LOCKED(enqueue(stream, c)) : 0;
}

static int sort(rg_stream stream, const rg_sorting *sorting, rg_scratch *scratch) {
    return with_scratch(stream, &(command){SORT, .sorting = *sorting}, sorting->count, scratch);
}

static int scan(rg_stream stream, int32_t *values, int64_t count, rg_scratch *scratch) {
    return with_scratch(stream,
                        &(command){SCAN, (char *)values, NULL, (size_t)count * sizeof *values},
                        count, scratch);
}

static void begin_capture(void *stream) {
    while (state.recorded)
        remove_first(&state.recorded);
    state.capturing = true;
    state.captured_stream = stream;
}

static void end_capture(void) { state.capturing = false; }

static void replay(void) {
    for (const entry *e = state.recorded; e; e = e->next)
        (void)LOCKED(enqueue(e->stream, &e->command));
}

EXPORTED const rg_provider raygrad_provider = {
    RG_VERSION,   NO_MEMORY, explain, count_devices, describe, allocate, release,
    wait_for_all, wait_for,  copy,    launch,        sort,     scan};
