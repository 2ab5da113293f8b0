/* Sends each primitive to the host's threads or to a provider. */
#include "backend/backend.h"

#include "backend/cpu/scatter.h"
#include "backend/cpu/sort.h"
#include "backend/device/scatter.h"
#include "base/device.h"

enum { LEAST_GRAIN = 4096, MOST_GRAIN = 32768 };

static rg_stream stream_of(const rg_queue *queue) {
    return (rg_stream){queue->device - 1, queue->stream};
}

static bool is_running(const rg_arena *arena) {
    return !arena->measuring && arena->queue->status == RG_OK;
}

static void note(rg_queue *queue, int code, const char *doing) {
    if (queue->status == RG_OK)
        queue->status = rg_provider_status(queue->device, code, doing);
}

typedef struct launch {
    const rg_task *task;
    const void *arguments;
} launch;

static void run_task(void *data, int64_t begin, int64_t end) {
    const launch *l = data;
    l->task->run(l->arguments, begin, end);
}

static rg_status launch_watched(rg_arena *arena, launch l, int64_t count, const rg_watch *watch) {
    if (rg_device_of(arena) != RG_CPU)
        rg_launch_span(arena, l.task, 0, count, l.arguments);
    else if (!arena || !arena->measuring)
        return rg_for_each(count, rg_grain(count, LEAST_GRAIN, MOST_GRAIN), run_task, &l, watch);
    return RG_OK;
}

void rg_launch(rg_arena *arena, const rg_task *task, int64_t count, const void *arguments) {
    (void)launch_watched(arena, (launch){task, arguments}, count, NULL);
}

rg_status rg_launch_rows(rg_arena *arena, const rg_task *task, const rg_job *job,
                         const void *arguments) {
    return launch_watched(arena, (launch){task, arguments}, job->rows, &job->watch);
}

void rg_launch_span(rg_arena *arena, const rg_task *task, int64_t first, int64_t end,
                    const void *arguments) {
    rg_queue *queue = arena->queue;
    rg_span span = {first, end, queue->gate};
    if (first < end && is_running(arena))
        note(queue, rg_loaded_provider()->launch(stream_of(queue), task, span, arguments),
             "starting a kernel");
}

void rg_sort(uint64_t *keys, int32_t *values, int64_t count, int key_bits, rg_arena *arena) {
    uint64_t *spare_keys = rg_arena_take(arena, (size_t)count * sizeof *keys);
    int32_t *spare_values = rg_arena_take(arena, (size_t)count * sizeof *values);
    rg_sorting sorting = {{keys, spare_keys}, {values, spare_values}, count, key_bits};
    rg_queue *queue = arena->queue;
    if (!queue)
        rg_sort_on_host(&sorting, arena);
    if (!queue || count < 2)
        return;
    rg_scratch scratch = {NULL, 0};
    note(queue, rg_loaded_provider()->sort(stream_of(queue), &sorting, &scratch), "sorting");
    scratch.memory = rg_arena_take(arena, scratch.bytes);
    if (is_running(arena) && key_bits)
        note(queue, rg_loaded_provider()->sort(stream_of(queue), &sorting, &scratch), "sorting");
}

void rg_scan(int32_t *values, int64_t count, rg_arena *arena) {
    rg_queue *queue = arena->queue;
    if (!queue && !arena->measuring)
        rg_scan_on_host(values, count);
    if (!queue || count < 2)
        return;
    rg_scratch scratch = {NULL, 0};
    note(queue, rg_loaded_provider()->scan(stream_of(queue), values, count, &scratch), "scanning");
    scratch.memory = rg_arena_take(arena, scratch.bytes);
    if (is_running(arena))
        note(queue, rg_loaded_provider()->scan(stream_of(queue), values, count, &scratch),
             "scanning");
}

int64_t rg_scatter_batch_rows(const rg_scatter *scatter, const rg_arena *arena) {
    if (arena->queue && scatter->in_order)
        return (int64_t)4 * RG_CHUNK_ROWS;
    return arena->queue ? rg_device_batch_rows(scatter) : RG_CHUNK_ROWS;
}

void rg_scatter_reserve(rg_scatter *scatter, int64_t rows, bool several_batches, rg_arena *arena) {
    enum { READ_PAST_END = 32 };
    size_t terms = (size_t)(rows * scatter->terms);
    size_t term_bytes = (size_t)scatter->width * rg_dtype_size(scatter->precision);
    scatter->term_index = rg_arena_take(arena, terms * sizeof(int32_t));
    scatter->term_value = rg_arena_take(arena, terms * term_bytes + READ_PAST_END);
    if (scatter->in_order)
        return;
    if (arena->queue)
        rg_reserve_device_cells(scatter, rows, several_batches, arena);
    else
        rg_reserve_host_cells(scatter, several_batches, arena);
}

void rg_scatter_add(const rg_scatter *scatter, int64_t rows, bool first_batch, bool last_batch,
                    rg_arena *arena) {
    if (arena->queue && scatter->in_order)
        rg_add_in_order_on_device(scatter, rows * scatter->terms, first_batch, arena);
    else if (arena->queue)
        rg_scatter_on_device(scatter, rows, first_batch, last_batch, arena);
    else if (!arena->measuring)
        rg_scatter_on_host(scatter, rows * scatter->terms, first_batch, last_batch,
                           rg_get_num_threads());
}

static rg_status work_in(int32_t device, rg_buffer *scratch, rg_work *work, void *data) {
    rg_queue queue = {device, RG_OWN_STREAM};
    rg_arena arena = rg_measuring_arena();
    arena.queue = device == RG_CPU ? NULL : &queue;
    RG_TRY(work(data, &arena));
    size_t bytes = rg_arena_bytes_needed(&arena);
    if (bytes)
        RG_TRY(rg_buffer_reserve_on(scratch, device, bytes));
    arena = rg_arena_over(rg_buffer_on(scratch, device));
    arena.queue = device == RG_CPU ? NULL : &queue;
    rg_status status = work(data, &arena);
    if (device != RG_CPU)
        note(&queue, rg_loaded_provider()->wait(stream_of(&queue)), "working on an object");
    return status == RG_OK ? queue.status : status;
}

rg_status rg_do_work(int32_t device, rg_buffer *scratch, rg_work *work, void *data) {
    rg_buffer own = {0};
    rg_status status = work_in(device, scratch ? scratch : &own, work, data);
    rg_buffer_release(&own, device);
    return status;
}

rg_status rg_read_back(rg_arena *arena, void *target, const void *source, size_t bytes) {
    if (arena->queue)
        RG_TRY(arena->queue->status);
    return arena->measuring ? RG_OK : rg_transfer(rg_device_of(arena), target, source, bytes);
}
