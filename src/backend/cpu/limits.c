#include "backend/cpu/limits.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef _WIN32
#include <windows.h>
#else
#include <sched.h>
#include <unistd.h>
#endif
#ifdef __linux__
#include <sys/sysinfo.h>
#endif

enum { PATH_SIZE = 1024 };

/* Reads up to two numbers. "max", or a missing file, leaves zeros. */
static void read_numbers(const char *folder, const char *name, long long numbers[2]) {
    char path[PATH_SIZE + 32], line[64], *rest = NULL;
    (void)snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "r");
    if (!file)
        return;
    if (fgets(line, sizeof line, file)) {
        numbers[0] = strtoll(line, &rest, 10);
        numbers[1] = strtoll(rest, NULL, 10);
    }
    (void)fclose(file);
}

static int tighter(int a, int b) { return a && (!b || a < b) ? a : b; }

static int mebibytes_of(long long bytes) {
    return bytes > 0 && bytes >> 20 < INT_MAX ? (int)(bytes >> 20) + 1 : 0;
}

static int folder_quota(const char *folder, rg_resource resource) {
    long long quota[2] = {0}, period[2] = {0};
    if (resource == RG_MEBIBYTES) {
        read_numbers(folder, "memory.max", quota);
        read_numbers(folder, "memory.limit_in_bytes", quota);
        return mebibytes_of(quota[0]);
    }
    read_numbers(folder, "cpu.max", quota); /* version 2: quota and period */
    period[0] = quota[1];
    read_numbers(folder, "cpu.cfs_quota_us", quota); /* version 1 */
    read_numbers(folder, "cpu.cfs_period_us", period);
    return quota[0] > 0 && period[0] > 0 ? (int)((quota[0] - 1) / period[0] + 1) : 0;
}

int rg_cgroup_quota(const char *membership, const char *root, rg_resource resource) {
    FILE *file = fopen(membership, "r");
    if (!file)
        return 0;
    int quota = 0;
    char line[PATH_SIZE / 2], folder[PATH_SIZE];
    while (fgets(line, sizeof line, file)) { /* id:controllers:path */
        line[strcspn(line, "\n")] = '\0';
        char *controllers = strchr(line, ':');
        char *path = controllers ? strchr(++controllers, ':') : NULL;
        if (!path)
            continue;
        *path++ = '\0';
        for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
            *end = '\0';
            (void)snprintf(folder, sizeof folder, "%s/%s%s", root, controllers, path);
            quota = tighter(quota, folder_quota(folder, resource));
        }
    }
    (void)fclose(file);
    return quota;
}

int rg_usable_processors(void) {
#if defined(_WIN32)
    int count = (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
#else
    int count = (int)sysconf(_SC_NPROCESSORS_ONLN);
#endif
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        count = CPU_COUNT(&allowed);
    count = tighter(count, rg_cgroup_quota("/proc/self/cgroup", "/sys/fs/cgroup", RG_PROCESSORS));
#endif
    return count > 0 ? count : 1;
}

int rg_usable_mebibytes(void) {
#ifdef __linux__
    struct sysinfo machine = {0};
    (void)sysinfo(&machine);
    return tighter(mebibytes_of(((long long)machine.totalram + (long long)machine.totalswap) *
                                machine.mem_unit),
                   rg_cgroup_quota("/proc/self/cgroup", "/sys/fs/cgroup", RG_MEBIBYTES));
#elif defined(_WIN32)
    MEMORYSTATUSEX machine = {.dwLength = sizeof machine};
    return GlobalMemoryStatusEx(&machine) ? mebibytes_of((long long)machine.ullTotalPageFile) : 0;
#else
    return 0; /* macOS grows its swap as needed */
#endif
}
