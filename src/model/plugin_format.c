#include "model/plugin_format.h"

#include <stddef.h>

#define AS_TRAITS(id, name, ...) {__VA_ARGS__},
const struct format_traits plugin_formats[] = {PLUGIN_FORMATS(AS_TRAITS)};

#define AS_NAME(id, name, ...) name,
const char *const plugin_format_names[] = {PLUGIN_FORMATS(AS_NAME) NULL};
