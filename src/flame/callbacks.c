/* Programs name callbacks by number, so that no array ever holds an address. */
#include "flame/callbacks.h"

#include "base/status.h"

#include <pthread.h>

static struct {
    rg_flame_callback *function;
    void *user;
} callbacks[RG_FLAME_MOST_CALLBACKS];
static int32_t count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

int32_t rg_flame_callback_count(void) { return __atomic_load_n(&count, __ATOMIC_ACQUIRE); }

void rg_flame_call_back(int32_t number, const rg_flame_batch *batch) {
    callbacks[number].function(batch, callbacks[number].user);
}

rg_status rg_flame_register_callback(rg_flame_callback *callback, void *user, int32_t *number) {
    RG_REQUIRE(callback);
    RG_REQUIRE(number);
    pthread_mutex_lock(&lock);
    int32_t at = 0;
    while (at < count && (callbacks[at].function != callback || callbacks[at].user != user))
        at++;
    if (at == count && at < RG_FLAME_MOST_CALLBACKS) {
        callbacks[at].function = callback;
        callbacks[at].user = user;
        __atomic_store_n(&count, at + 1, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&lock);
    if (at == RG_FLAME_MOST_CALLBACKS)
        return RG_FAIL(RG_INVALID_STATE, "no more than %d callbacks can be registered", at);
    *number = at;
    return RG_OK;
}
