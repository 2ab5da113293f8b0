/* The ports of the stage that compares each point with its match, which are its operation's arrays
 * too, and its options. */
#ifndef RG_POINTS_MATCH_H
#define RG_POINTS_MATCH_H

enum { MATCH_X, MATCH_Y, MATCH_INDEX, MATCH_COST, MATCH_VALID };
enum { MATCH_MEASURE, MATCH_LIMIT };

#endif
