/* Making and changing surfel clouds. Queries go through operations.c. */
#include "binding.h"

PyMethodDef surfel_methods[] = {{NULL}};
