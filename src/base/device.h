/* Reaching devices. Unless a comment says otherwise, RG_CPU counts as one. */
#ifndef RG_BASE_DEVICE_H
#define RG_BASE_DEVICE_H

#include "base/provider.h"
#include "base/status.h"

/* Loads the provider if that is needed, and checks that the device exists. */
rg_status rg_open_device(int32_t device);

/* Once a CUDA device is open. */
const rg_provider *rg_loaded_provider(void);

/* A provider's code as a status, with a message that ends "while <doing>". */
rg_status rg_provider_status(int32_t device, int code, const char *doing);

typedef struct rg_device_name {
    char text[24];
} rg_device_name;

rg_device_name rg_name_device(int32_t device);

/* Copies within a device's memory or between that and the host's, after this thread's work on
 * objects, and waits. */
rg_status rg_transfer(int32_t device, void *target, const void *source, size_t bytes);

#endif
