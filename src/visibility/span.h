/* The ports of the kernel that gives a segment's length and direction. */
#ifndef RG_VISIBILITY_SPAN_H
#define RG_VISIBILITY_SPAN_H

enum { SPAN_ORIGINS, SPAN_TARGETS, SPAN_REACHED, SPAN_OVERFLOW, SPAN_DISTANCE, SPAN_DIRECTION };

/* The options of penetrate. */
enum { PENETRATE_CAPACITY, PENETRATE_INSET, PENETRATE_STRICT };

#endif
