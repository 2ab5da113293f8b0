/* The thread pool behind rg_for_each. The caller works too, and never waits for a worker of ours
 * that has not taken a range, so a busy machine costs nothing over running alone. */
#include "backend/cpu/pool.h"

#include "backend/backend.h"
#include "backend/cpu/limits.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    MAX_THREADS = 1024,
    WORKER_STACK = 1 << 20,
    SPINS = 4000 /* some tens of microseconds: enough to bridge the stages of one call */
};

/* Each thread starts on a share of its own, so that repeated calls find their data in its cache,
 * and then helps with the others'. */
typedef struct share {
    _Alignas(RG_CACHE_LINE) atomic_int_fast64_t next;
    int64_t end;
} share;

typedef struct loop {
    rg_range_function *function;
    void *data;
    int64_t count, grain;
    share *shares;
    int share_count;
    int borrowed; /* threads of the caller's team, which stand in for as many of ours */
} loop;

static share shares[MAX_THREADS];

static _Thread_local struct {
    rg_team *run;
    int count;
} team;

static struct {
    pthread_mutex_t mutex;
    pthread_cond_t wake;
    pthread_t workers[MAX_THREADS];
    int started;          /* these two belong to whoever holds `busy` */
    bool start_attempted; /* a machine that refuses threads is not asked at every call */
    atomic_int threads;   /* 0 until known */
    atomic_bool busy, stopping;
    _Atomic(loop *) current;
    atomic_uint generation;
    atomic_int inside, asleep;
} pool = {.mutex = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};

#if defined(__x86_64__)
static const uint64_t unusual_float_mode = 0xe040;
static uint64_t get_float_mode(void) { return __builtin_ia32_stmxcsr(); }
static void set_float_mode(uint64_t mode) { __builtin_ia32_ldmxcsr((unsigned)mode); }
static void relax(void) { __builtin_ia32_pause(); }
#elif defined(__aarch64__)
static const uint64_t unusual_float_mode = 7 << 22;
static uint64_t get_float_mode(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}
static void set_float_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }
static void relax(void) { __asm__ volatile("isb"); }
#else
static const uint64_t unusual_float_mode = 0;
static uint64_t get_float_mode(void) { return 0; }
static void set_float_mode(uint64_t mode) { (void)mode; }
static void relax(void) {}
#endif

uint64_t rg_standard_float_mode(void) {
    uint64_t mode = get_float_mode();
    if (mode & unusual_float_mode)
        set_float_mode(mode & ~unusual_float_mode);
    return mode;
}

void rg_restore_float_mode(uint64_t mode) {
    if (mode & unusual_float_mode)
        set_float_mode(mode);
}

rg_status rg_report_progress(const rg_watch *watch, double fraction) {
    const rg_context *context = watch ? watch->context : NULL;
    if (context && context->progress &&
        !context->progress(context->user, watch->start + watch->span * fraction))
        return RG_FAIL(RG_CANCELLED, "cancelled by the progress callback");
    return RG_OK;
}

static double fraction_taken(const loop *shared) {
    int64_t left = 0;
    for (share *s = shared->shares; s < shared->shares + shared->share_count; s++) {
        int64_t next = atomic_load(&s->next);
        left += RG_MAX(s->end - next, 0);
    }
    return 1 - (double)left / (double)shared->count;
}

static rg_status work(const loop *shared, int first_share, const rg_watch *watch) {
    bool watched = watch && watch->context && watch->context->progress;
    for (int k = 0; k < shared->share_count; k++) {
        share *s = &shared->shares[(first_share + k) % shared->share_count];
        while (atomic_load(&s->next) < s->end) {
            int64_t begin = atomic_fetch_add(&s->next, shared->grain);
            if (begin < s->end)
                shared->function(shared->data, begin, RG_MIN(begin + shared->grain, s->end));
            if (!watched || rg_report_progress(watch, fraction_taken(shared)) == RG_OK)
                continue;
            for (int i = 0; i < shared->share_count; i++)
                atomic_store(&shared->shares[i].next, shared->count);
            return RG_CANCELLED;
        }
    }
    return RG_OK;
}

static void await_generation_after(unsigned seen) {
    for (int spin = 0; spin < SPINS; spin++) {
        if (atomic_load(&pool.generation) != seen)
            return;
        relax();
    }
    pthread_mutex_lock(&pool.mutex);
    atomic_fetch_add(&pool.asleep, 1);
    while (atomic_load(&pool.generation) == seen)
        pthread_cond_wait(&pool.wake, &pool.mutex);
    atomic_fetch_sub(&pool.asleep, 1);
    pthread_mutex_unlock(&pool.mutex);
}

static void *worker(void *own_share) {
    (void)rg_standard_float_mode();
    for (;;) {
        unsigned seen = atomic_load(&pool.generation);
        if (atomic_load(&pool.stopping))
            return NULL;
        atomic_fetch_add(&pool.inside, 1);
        loop *shared = atomic_load(&pool.current);
        int number = (int)((share *)own_share - shares);
        if (shared && number >= shared->borrowed)
            (void)work(shared, number, NULL);
        atomic_fetch_sub(&pool.inside, 1);
        await_generation_after(seen);
    }
}

static void wake_workers(void) {
    atomic_fetch_add(&pool.generation, 1);
    if (atomic_load(&pool.asleep)) {
        pthread_mutex_lock(&pool.mutex);
        pthread_mutex_unlock(&pool.mutex);
        pthread_cond_broadcast(&pool.wake);
    }
}

#ifndef _WIN32
/* Only the forking thread lives on in the child, whatever the others held. */
static void forget_workers(void) {
    pool.mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    pool.wake = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    pool.started = 0;
    pool.start_attempted = false;
    atomic_store(&pool.current, NULL);
    atomic_store(&pool.inside, 0);
    atomic_store(&pool.asleep, 0);
    atomic_store(&pool.stopping, false);
    atomic_store(&pool.busy, false);
}

__attribute__((constructor)) static void prepare_for_fork(void) {
    (void)pthread_atfork(NULL, NULL, forget_workers);
}
#endif

static void start_workers(void) {
    pthread_attr_t attributes;
    if (pool.start_attempted || pthread_attr_init(&attributes) != 0)
        return;
    pool.start_attempted = true;
    (void)pthread_attr_setstacksize(&attributes, WORKER_STACK);
#ifndef _WIN32
    sigset_t every, before; /* workers inherit this mask, so signals go to the host's threads */
    sigfillset(&every);
    pthread_sigmask(SIG_SETMASK, &every, &before);
#endif
    while (pool.started < rg_get_num_threads() - 1 &&
           pthread_create(&pool.workers[pool.started], &attributes, worker,
                          &shares[pool.started + 1]) == 0)
        pool.started++;
#ifndef _WIN32
    pthread_sigmask(SIG_SETMASK, &before, NULL);
#endif
    pthread_attr_destroy(&attributes);
}

static void stop_workers(void) {
    atomic_store(&pool.stopping, true);
    wake_workers();
    while (pool.started)
        pthread_join(pool.workers[--pool.started], NULL);
    atomic_store(&pool.stopping, false);
    pool.start_attempted = false;
}

static bool try_claim(void) { return !atomic_exchange(&pool.busy, true); }

void rg_pool_start(void) {
    if (try_claim()) {
        start_workers();
        atomic_store(&pool.busy, false);
    }
}

static int default_threads(void) {
    const char *text = getenv("RAYGRAD_NUM_THREADS");
    long count = text ? strtol(text, NULL, 10) : 0;
    count = count > 0 ? count : rg_usable_processors();
    return (int)RG_MIN(count, MAX_THREADS);
}

int rg_get_num_threads(void) {
    int count = atomic_load(&pool.threads);
    if (!count) {
        int unknown = 0;
        atomic_compare_exchange_strong(&pool.threads, &unknown, default_threads());
        count = atomic_load(&pool.threads);
    }
    return count;
}

rg_status rg_set_num_threads(int count) {
    if (count < 0 || count > MAX_THREADS)
        return RG_FAIL(RG_INVALID_ARGUMENT, "the thread count must be from 0 to %d, not %d",
                       MAX_THREADS, count);
    while (!try_claim())
        sched_yield();
    stop_workers();
    atomic_store(&pool.threads, count ? count : default_threads());
    start_workers();
    atomic_store(&pool.busy, false);
    return RG_OK;
}

void rg_borrow_threads(rg_team *run, int count) {
    team.run = run;
    team.count = run && count > 1 ? count : 0;
}

typedef struct team_work {
    const loop *shared;
    const rg_watch *watch;
    pthread_t caller;
    atomic_int helpers;
    rg_status status;
} team_work;

static void work_in_team(void *data) {
    team_work *job = data;
    if (pthread_equal(pthread_self(), job->caller)) {
        job->status = work(job->shared, 0, job->watch);
        return;
    }
    int number = atomic_fetch_add(&job->helpers, 1) + 1;
    uint64_t mode = rg_standard_float_mode();
    if (number < job->shared->share_count)
        (void)work(job->shared, number, NULL);
    rg_restore_float_mode(mode);
}

static rg_status lead(const loop *shared, const rg_watch *watch) {
    if (!shared->borrowed)
        return work(shared, 0, watch);
    team_work job = {shared, watch, pthread_self()};
    team.run(work_in_team, &job, (unsigned)shared->borrowed, 0);
    return job.status;
}

int64_t rg_grain(int64_t count, int64_t least, int64_t most) {
    if (count <= least)
        return least;
    int64_t grain = (count / (8 * (int64_t)rg_get_num_threads()) + 63) / 64 * 64;
    return RG_MIN(RG_MAX(grain, least), most);
}

rg_status rg_for_each(int64_t count, int64_t grain, rg_range_function *function, void *data,
                      const rg_watch *watch) {
    loop shared = {function, data, count, grain, &(share){0, count}, 1};
    if (count <= grain || rg_get_num_threads() == 1 || !try_claim())
        return work(&shared, 0, watch);

    start_workers();
    int64_t ranges = (count - 1) / grain + 1;
    shared.shares = shares;
    shared.share_count = (int)RG_MIN(pool.started + 1, ranges);
    for (int i = 0; i < shared.share_count; i++) {
        atomic_store(&shares[i].next, i * ranges / shared.share_count * grain);
        shares[i].end = RG_MIN((i + 1) * ranges / shared.share_count * grain, count);
    }
    shared.borrowed = team.count;
    atomic_store(&pool.current, &shared);
    if (shared.borrowed < shared.share_count)
        wake_workers();
    rg_status status = lead(&shared, watch);
    atomic_store(&pool.current, NULL);
    for (int spin = 0; atomic_load(&pool.inside); spin += spin < SPINS) {
        if (spin < SPINS)
            relax();
        else
            sched_yield();
    }
    atomic_store(&pool.busy, false);
    return status;
}
