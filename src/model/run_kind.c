#include "model/run_kind.h"

#include <stddef.h>

#define AS_TRAITS(id, name, ...) {__VA_ARGS__},
const struct run_kind_traits run_kinds[] = {RUN_KINDS(AS_TRAITS)};

#define AS_NAME(id, name, ...) name,
const char *const run_kind_names[] = {RUN_KINDS(AS_NAME) NULL};
