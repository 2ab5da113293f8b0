#include "command.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum { JUNK = 0xfd };

/* Waking the other process costs far more than a command, so bytes travel in bulk. */
static bool send_now(int socket, const char *data, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        ssize_t count = send(socket, data + done, bytes - done, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            return false;
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

static bool send_kept(channel *c) {
    size_t bytes = c->unsent;
    c->unsent = 0;
    return send_now(c->socket, c->outgoing, bytes);
}

bool send_all(channel *c, const void *data, size_t bytes) {
    if (c->unsent + bytes > CHANNEL_BYTES)
        return send_kept(c) && send_now(c->socket, data, bytes);
    memcpy(c->outgoing + c->unsent, data, bytes);
    c->unsent += bytes;
    return true;
}

bool receive_all(channel *c, void *data, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        if (c->taken == c->received) {
            ssize_t count = send_kept(c) ? recv(c->socket, c->incoming, CHANNEL_BYTES, 0) : 0;
            if (count == 0 || (count < 0 && errno != EINTR))
                return false;
            c->received = count > 0 ? (size_t)count : 0;
            c->taken = 0;
        }
        size_t count =
            c->received - c->taken < bytes - done ? c->received - c->taken : bytes - done;
        memcpy((char *)data + done, c->incoming + c->taken, count);
        c->taken += count;
        done += count;
    }
    return true;
}

static int64_t common_divisor(int64_t a, int64_t b) { return b ? common_divisor(b, a % b) : a; }

static void run_threads(const command *c) {
    static uint64_t state = 1;
    rg_span span = c->span;
    int64_t threads = span.end - span.first;
    threads += c->translated ? -threads & (RG_BLOCK_THREADS - 1) : 0;
    state = state * 6364136223846793005U + 1442695040888963407U;
    int64_t step = (int64_t)(state >> 33) % threads, thread = (int64_t)(state >> 13) % threads;
    while (common_divisor(step, threads) != 1)
        step++;
    for (int64_t i = 0; i < threads; i++) {
        thread += thread + step < threads ? step : step - threads;
        if (c->translated)
            c->translated(c->arguments, &span, (uint32_t)(thread / RG_BLOCK_THREADS),
                          thread % RG_BLOCK_THREADS);
        else if (!span.gate || !*span.gate)
            c->function(c->arguments, span.first + thread, span.first + thread + 1);
    }
}

/* A stable sort by one bit after another. */
static void sort(const rg_sorting *s) {
    size_t count = (size_t)s->count;
    for (int bit = 0; bit < s->key_bits; bit++) {
        size_t zeros = 0, ones = 0;
        for (size_t i = 0; i < count; i++) {
            int side = (int)(s->keys[0][i] >> bit & 1);
            size_t place = side ? ones++ : zeros++;
            s->keys[side][place] = s->keys[0][i];
            s->values[side][place] = s->values[0][i];
        }
        memcpy(s->keys[0] + zeros, s->keys[1], ones * sizeof(uint64_t));
        memcpy(s->values[0] + zeros, s->values[1], ones * sizeof(int32_t));
    }
}

bool execute(const command *c, channel *host) {
    if (c->scratch.memory)
        memset(c->scratch.memory, JUNK, c->scratch.bytes);
    switch (c->action) {
    case MAP:
        return mprotect(c->target, c->bytes, PROT_READ | PROT_WRITE) == 0 &&
               memset(c->target, JUNK, c->bytes);
    case UNMAP:
        return mmap(c->target, c->bytes, PROT_NONE,
                    MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED;
    case COPY:
        return memmove(c->target, c->source, c->bytes);
    case RECEIVE:
        return receive_all(host, c->target, c->bytes);
    case SEND:
        return send_all(host, c->source, c->bytes);
    case LAUNCH:
        run_threads(c);
        return true;
    case SORT:
        sort(&c->sorting);
        return true;
    case SCAN:
        for (size_t i = 1; i < c->bytes / sizeof(uint32_t); i++)
            ((uint32_t *)c->target)[i] += ((uint32_t *)c->target)[i - 1];
        return true;
    default:
        return send_all(host, "", 1);
    }
}

void serve(int socket) {
    static command c;
    static channel host;
    host.socket = socket;
    (void)signal(SIGINT, SIG_IGN);
    while (receive_all(&host, &c, offsetof(command, arguments)) &&
           receive_all(&host, c.arguments, c.argument_bytes) && execute(&c, &host))
        ;
    _exit(0);
}
