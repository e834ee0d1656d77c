/* From a request to a job: names are resolved, devices chosen and sweeps spelled out. */
#pragma once

#include "catalog/catalog.h"
#include "model/request.h"

/* `devices` has the cpu first. The job owns all that it holds. A name that no current kernel has
 * is ERROR_NOT_FOUND. A request with any other fault, or of which nothing can run, is ERROR_INVALID. */
int plan_job(const struct catalog *catalog, const device_list *devices,
             const struct request *request, struct job *job, struct error *err);

/* Why no GPU kernel can run here, which the caller frees; NULL if there is a GPU. */
char *plan_why_no_gpu(const device_list *devices);
