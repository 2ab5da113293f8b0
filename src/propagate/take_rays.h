/* The arrays of the operation take_rays, which are also its kernel's ports. */
#ifndef RG_PROPAGATE_TAKE_RAYS_H
#define RG_PROPAGATE_TAKE_RAYS_H

enum { TAKE_ORIGINS, TAKE_DIRECTIONS, TAKE_TMIN, TAKE_TMAX, TAKE_INDEX, TAKEN };

#endif
