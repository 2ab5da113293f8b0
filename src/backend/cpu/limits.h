#ifndef RG_BACKEND_CPU_LIMITS_H
#define RG_BACKEND_CPU_LIMITS_H

/* How many processors this process may keep busy: its affinity, capped by any CPU quota. */
int rg_usable_processors(void);

/* The tightest quota, in processors rounded up, of the control groups named in the file
 * `membership` and of their ancestors, mounted under `root`. 0 if there is none. */
int rg_cgroup_quota(const char *membership, const char *root);

#endif
