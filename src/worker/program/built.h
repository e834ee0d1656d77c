/* Host code that was built from a plugin's source, and holding a step to its real signature. */
#pragma once

#include "worker/program/program.h"

/* Sets the program's `host_code`, having it built if need be. */
int built_library_get(struct program *program, struct error *err);

/* Finds a call's function or a launch's kernel there. The action has its arguments. */
int built_bind(struct program *program, struct action *action, struct error *err);
int built_find_variable(struct program *program, struct symbol_fill *fill, struct error *err);
