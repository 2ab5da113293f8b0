#ifndef RG_BACKEND_CPU_LIMITS_H
#define RG_BACKEND_CPU_LIMITS_H

/* How many processors this process may keep busy: its affinity, capped by any CPU quota. */
int rg_usable_processors(void);

/* How much memory it may fill, or 0 if that is unknown. Linux grants more, and then kills it. */
int rg_usable_mebibytes(void);

typedef enum rg_resource { RG_PROCESSORS, RG_MEBIBYTES } rg_resource;

/* The tightest quota, rounded up, of the control groups named in the file
 * `membership` and of their ancestors, mounted under `root`. 0 if there is none. */
int rg_cgroup_quota(const char *membership, const char *root, rg_resource resource);

#endif
