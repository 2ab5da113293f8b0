/* Writes host data to a device without waiting: the bytes travel as a launch's arguments. */
#include "backend/task.h"

enum { PARCEL_BYTES = 2048 };

typedef struct parcel {
    uint8_t *target;
    uint8_t bytes[PARCEL_BYTES];
} parcel;

RG_KERNEL void unpack_parcel(const parcel *p, int64_t i) { p->target[i] = p->bytes[i]; }

RG_TASK(unpack_parcel, parcel)

#if RG_HOST
#include "base/array.h"
#include "base/device.h"

rg_status rg_array_write(rg_array target, rg_array source, void *stream) {
    rg_array model = rg_on_device(RG_CPU, source);
    RG_TRY(rg_check_like(&source, "", "source", &model));
    if (target.device == RG_CPU)
        return rg_array_copy(target, source, stream);
    model.device = target.device;
    RG_TRY(rg_check_like(&target, "", "target", &model));
    RG_TRY(rg_open_device(target.device));
    rg_queue queue = {target.device, stream};
    rg_arena arena = {.queue = &queue};
    for (size_t done = 0, size = rg_array_bytes(&source); done < size; done += PARCEL_BYTES) {
        size_t count = RG_MIN(size - done, (size_t)PARCEL_BYTES);
        parcel p = {(uint8_t *)target.data + done};
        memcpy(p.bytes, (const uint8_t *)source.data + done, count);
        launch_unpack_parcel(&arena, (int64_t)count, &p);
    }
    return queue.status;
}
#endif
