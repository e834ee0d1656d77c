/* Builds a source with calls, and its further sources, into a shared object. */
#pragma once

#include "builder/work_folder.h"

int host_library_build(struct work_folder *work, struct error *err);
