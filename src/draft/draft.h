/* A first manifest for a .cu, from its kernels' signatures and the shape of their code. */
#pragma once

#include "base/json.h"

struct draft_request {
    const char *stem;         /* of the file's name */
    const char *source;       /* with its headers */
    const char *kernel;       /* the one to take, perhaps with template arguments; NULL for all */
    const char *grid, *block; /* expressions with commas between; NULL to guess */
    const cJSON *problem;     /* the definition of the one to enter; NULL to draft new ones */
    const string_list *taken; /* names to avoid: its variants', or with no problem, problems' */
};

struct draft {
    cJSON *manifest;
    string_list notes; /* the guesses to look over */
    string_list gaps;  /* what could not even be guessed, and is a placeholder */
};

int draft_manifest(const struct draft_request *request, struct draft *draft, struct error *err);
void draft_clear(struct draft *draft);

/* With indents, and with whatever fits on one line left on it. */
void json_print_indented(const cJSON *json, struct text *out);
