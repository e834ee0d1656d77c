/* The forms that a run can be written in. To add one, add a row to the table in export.c. */
#pragma once

#include "model/run.h"

#define JUNIT_START "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
#define MARKDOWN_START "### kgauge "

struct export_format {
    const char *name, *content_type;
    const char *extension; /* of a file to download; NULL if it is not offered as one */
    void (*write)(const struct run *run, struct text *out);
};

/* Ends with a row whose name is NULL. */
extern const struct export_format export_formats[];

/* An unknown name is ERROR_INVALID, with the nearest known one. */
int export_find(const char *name, const struct export_format **format, struct error *err);

void export_csv(const struct run *run, struct text *out);
void export_markdown(const struct run *run, struct text *out);
void export_junit(const struct run *run, struct text *out);
void export_google_benchmark(const struct run *run, struct text *out);
void export_bencher(const struct run *run, struct text *out);
void export_github_action_benchmark(const struct run *run, struct text *out);
void export_map(const struct run *run, struct text *out);
