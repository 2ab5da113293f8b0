/* The thread pool, CPU limits, sort, scan and scatter-add. */
#include "harness.h"

#include "backend/backend.h"
#include "backend/cpu/limits.h"
#include "base/array.h"

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#ifndef _WIN32
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

static void count_visits(void *data, int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; i++)
        ((int *)data)[i]++;
}

static void visit_nested(void *data, int64_t begin, int64_t end) {
    OK(rg_for_each(end - begin, 7, count_visits, (int *)data + begin, NULL));
}

static void *check_for_each(void *unused) {
    enum { COUNT = 5003, ROUNDS = 200 };
    int visits[COUNT] = {0};
    for (int round = 0; round < ROUNDS; round++)
        OK(rg_for_each(COUNT, 64, round % 2 ? count_visits : visit_nested, visits, NULL));
    for (int i = 0; i < COUNT; i++)
        CHECK(visits[i] == ROUNDS);
    return unused;
}

static void for_each_covers_once_from_many_callers_while_the_pool_resizes(void) {
    pthread_t callers[3];
    for (int i = 0; i < 3; i++)
        CHECK(pthread_create(&callers[i], NULL, check_for_each, NULL) == 0);
    for (int threads = 1; threads < 8; threads++)
        OK(rg_set_num_threads(threads));
    for (int i = 0; i < 3; i++)
        CHECK(pthread_join(callers[i], NULL) == 0);
    FAILS(rg_set_num_threads(-1), RG_INVALID_ARGUMENT, "thread count");
}

typedef struct member {
    void (*work)(void *);
    void *data;
} member;

static _Thread_local bool is_member;
static atomic_int teams_started, ranges_of_members, ranges_of_others;

static void *be_member(void *data) {
    is_member = true;
    CHECK(fesetround(FE_UPWARD) == 0);
    ((member *)data)->work(((member *)data)->data);
    CHECK(fegetround() == FE_UPWARD);
    return NULL;
}

static void run_team(void (*work)(void *), void *data, unsigned count, unsigned flags) {
    pthread_t threads[8];
    member each = {work, data};
    CHECK(flags == 0);
    teams_started++;
    for (unsigned i = 1; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, be_member, &each) == 0);
    work(data);
    for (unsigned i = 1; i < count; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

/* No range ends until three have begun, so each is on a thread of its own. */
static void note_thread(void *data, int64_t begin, int64_t end) {
    volatile float one = 1, little = 1e-20F;
    count_visits(data, begin, end);
    CHECK(one + little == 1);
    atomic_fetch_add(is_member ? &ranges_of_members : &ranges_of_others, 1);
    while (ranges_of_members + ranges_of_others < 3)
        sched_yield();
}

static void a_borrowed_team_works_with_as_many_of_our_threads_as_it_lacks(void) {
    OK(rg_set_num_threads(3));
    for (int count = 1; count < 6; count++) {
        teams_started = ranges_of_members = ranges_of_others = 0;
        rg_borrow_threads(run_team, count);
        int visits[3] = {0};
        OK(rg_for_each(3, 1, note_thread, visits, NULL));
        CHECK(visits[0] == 1 && visits[1] == 1 && visits[2] == 1);
        CHECK(teams_started == (count > 1) && ranges_of_members == RG_MIN(count, 3) - 1);
    }
    rg_borrow_threads(run_team, 2);
    (void)check_for_each(NULL);
    rg_borrow_threads(NULL, 0);
}

/* Neither range ends until both have begun, so this needs a live worker. */
static void work_goes_on_when_threads_cannot_start(void) {
    atomic_store(&failing_call, atomic_load(&allocator_calls));
    OK(rg_set_num_threads(4));
    atomic_store(&failing_call, -1);
    (void)check_for_each(NULL);
}

#ifndef _WIN32
static void meet(void *data, int64_t begin, int64_t end) {
    atomic_fetch_add((atomic_int *)data, (int)(end - begin));
    while (atomic_load((atomic_int *)data) < 2)
        sched_yield();
}

static void the_pool_works_again_after_fork(void) {
    atomic_int arrived = 0;
    OK(rg_for_each(2, 1, meet, &arrived, NULL));
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        atomic_store(&arrived, 0);
        OK(rg_for_each(2, 1, meet, &arrived, NULL));
        (void)check_for_each(NULL);
        _Exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void the_tightest_quota_of_a_group_and_its_ancestors_counts(void) {
    char folder[] = "cgroups-XXXXXX";
    CHECK(mkdtemp(folder) && chdir(folder) == 0);
    CHECK(mkdir("a", 0700) == 0 && mkdir("a/b", 0700) == 0 && mkdir("cpu", 0700) == 0);
    write_file("self", "0::/a/b\n");
    write_file("a/b/cpu.max", "max 100000\n");
    CHECK(rg_cgroup_quota("self", ".", RG_PROCESSORS) == 0);
    write_file("a/cpu.max", "250000 100000\n");
    CHECK(rg_cgroup_quota("self", ".", RG_PROCESSORS) == 3);
    write_file("a/b/cpu.max", "50000 100000\n");
    CHECK(rg_cgroup_quota("self", ".", RG_PROCESSORS) == 1);
    write_file("a/memory.max", "5000000\n");
    CHECK(rg_cgroup_quota("self", ".", RG_MEBIBYTES) == 5 && remove("a/memory.max") == 0);
    write_file("self", "5:memory:/x\n4:cpu:/not/mounted/here\n");
    write_file("cpu/cpu.cfs_period_us", "100000\n");
    write_file("cpu/cpu.cfs_quota_us", "-1\n");
    CHECK(rg_cgroup_quota("self", ".", RG_PROCESSORS) == 0);
    write_file("cpu/cpu.cfs_quota_us", "400000\n");
    CHECK(rg_cgroup_quota("self", ".", RG_PROCESSORS) == 4);
    const char *made[] = {"self",
                          "a/b/cpu.max",
                          "a/cpu.max",
                          "a/b",
                          "a",
                          "cpu/cpu.cfs_period_us",
                          "cpu/cpu.cfs_quota_us",
                          "cpu"};
    for (int i = 0; i < 8; i++)
        CHECK(remove(made[i]) == 0);
    CHECK(chdir("..") == 0 && remove(folder) == 0);
}
#endif

static void sort_is_stable_and_scan_sums(void) {
    static const int counts[] = {0, 1, 1000, 100003}, bits[] = {2, 23, 62};
    for (int trial = 0; trial < 12; trial++) {
        int count = counts[trial % 4], key_bits = bits[trial % 3];
        uint64_t *keys = NEW(uint64_t, count), *original = NEW(uint64_t, count);
        int32_t *values = NEW(int32_t, count), *sums = NEW(int32_t, count);
        for (int i = 0; i < count; i++) {
            keys[i] = original[i] = (uint64_t)ldexp(uniform(0, 1), key_bits);
            values[i] = i;
            sums[i] = i % 5;
        }
        rg_arena arena = rg_arena_over(roomy_context()->workspace);
        rg_sort(keys, values, count, key_bits, &arena);
        rg_scan(sums, count, &arena);
        for (int i = 0; i < count; i++) {
            CHECK(keys[i] == original[values[i]]);
            CHECK(!i || keys[i - 1] < keys[i] ||
                  (keys[i - 1] == keys[i] && values[i - 1] < values[i]));
            CHECK(sums[i] == (i ? sums[i - 1] : 0) + i % 5);
        }
    }
}

static rg_scatter new_scatter(rg_dtype precision, int64_t length, int width, int64_t terms,
                              bool several) {
    rg_scatter scatter = {NEW(double, length *width), length, width, precision, 1};
    memset(roomy_context()->workspace, 0xff, 8 << 20);
    rg_arena arena = rg_arena_over(roomy_context()->workspace);
    rg_scatter_reserve(&scatter, terms, several, &arena);
    return scatter;
}

/* Rows differ by 300 dB; each must be as accurate as if it were alone. */
static void scatter_keeps_small_sums_beside_large_ones(void) {
    for (int trial = 0; trial < 24; trial++) {
        rg_dtype precision = trial & 1 ? RG_FLOAT64 : RG_FLOAT32;
        int length = trial & 2 ? 9000 : 300, chunks = trial & 4 ? 3 : 1,
            width = 1 + 2 * (trial / 8), terms = 8000;
        rg_scatter scatter = new_scatter(precision, length, width, terms, chunks > 1);
        long double *sums = NEW(long double, length *width),
                    *sizes = NEW(long double, length *width);
        for (int chunk = 0; chunk < chunks; chunk++) {
            for (int i = 0; i < terms * width; i++) {
                int32_t row = i % width ? scatter.term_index[i / width] : below(length + 1) - 1;
                scatter.term_index[i / width] = row;
                double value = row < 0 ? NAN : uniform(-1, 1) * pow(10, row % 31 - 15 - below(4));
                rg_write_real(scatter.term_value, precision, i, value);
                if (row >= 0) {
                    sums[row * width + i % width] += rg_read_real(scatter.term_value, precision, i);
                    sizes[row * width + i % width] += fabs(value);
                }
            }
            rg_scatter_add(&scatter, terms, chunk == 0, chunk == chunks - 1, &(rg_arena){0});
        }
        for (int i = 0; i < length * width; i++)
            CHECK_NEAR(rg_read_real(scatter.target, precision, i), sums[i],
                       (double)sizes[i] * (trial & 1 ? 6e-16 : 7e-8));
    }
}

static void scatter_ignores_order_and_flags_non_finite_terms(void) {
    const double terms[5][4] = {{1e30, 1, NAN, 3e-45},
                                {1, INFINITY, 1, 3e-45},
                                {-1e30, 1, 1, 0},
                                {3e24, 1, 1, 0},
                                {-0.7, 1, 1, 0}};
    for (rg_dtype precision = RG_FLOAT32; precision <= RG_FLOAT64; precision++) {
        double first = 0;
        for (int shift = 0; shift < 5; shift++) {
            rg_scatter scatter = new_scatter(precision, 1, 4, 5, false);
            for (int i = 0; i < 20; i++) {
                scatter.term_index[i / 4] = 0;
                rg_write_real(scatter.term_value, precision, i, terms[(i / 4 + shift) % 5][i % 4]);
            }
            rg_scatter_add(&scatter, 5, true, true, &(rg_arena){0});
            double sum = rg_read_real(scatter.target, precision, 0);
            first = shift ? first : sum;
            CHECK(sum == first);
            CHECK_NEAR(sum, 3e24, 3e18);
            CHECK(isnan(rg_read_real(scatter.target, precision, 1)) &&
                  isnan(rg_read_real(scatter.target, precision, 2)));
            CHECK_NEAR(rg_read_real(scatter.target, precision, 3), 6e-45, 1e-45);
        }
    }
}

static void the_callers_rounding_mode_changes_nothing_and_is_kept(void) {
    rg_mesh expected = icosphere(2, RG_FLOAT32);
    CHECK(fesetround(FE_UPWARD) == 0);
    rg_mesh got = icosphere(2, RG_FLOAT32);
    volatile float one = 1, tiny = 1e-20F, sum = one + tiny;
    CHECK(fesetround(FE_TONEAREST) == 0 && sum > 1);
    CHECK(!memcmp(got.vertices.data, expected.vertices.data, rg_array_bytes(&got.vertices)));
}

void run_tests(void) {
    RUN(for_each_covers_once_from_many_callers_while_the_pool_resizes);
#ifndef _WIN32
    RUN(the_tightest_quota_of_a_group_and_its_ancestors_counts);
#if !defined(__SANITIZE_THREAD__) && !defined(EMULATED) /* neither has threads after a fork */
    RUN(the_pool_works_again_after_fork);
#else
    (void)the_pool_works_again_after_fork;
#endif
#endif
    RUN(work_goes_on_when_threads_cannot_start);
    RUN(a_borrowed_team_works_with_as_many_of_our_threads_as_it_lacks);
    RUN(sort_is_stable_and_scan_sums);
    RUN(scatter_keeps_small_sums_beside_large_ones);
    RUN(scatter_ignores_order_and_flags_non_finite_terms);
    RUN(the_callers_rounding_mode_changes_nothing_and_is_kept);
}
