/* Compiles a source's kernels to a cubin and PTX with nvcc, where NVRTC cannot. */
#pragma once

#include "builder/work_folder.h"

int nvcc_kernels_build(struct work_folder *work, struct error *err);
