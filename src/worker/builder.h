/* A builder: the worker that compiles. See model/message.h, and queue/supervise/builds.c. */
#pragma once

#include "base/error.h"

/* Answers orders until the socket closes. `cuda_version` is the driver's, such as "12.2". */
int builder_serve(const char *cuda_version, struct error *err);
