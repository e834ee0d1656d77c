/* Tells the supervisor which buffer a plugin's host code overran, as the worker dies of it. */
#pragma once

struct program;

void fault_install(void);

/* SCOPED(fault_unwatch) const struct program *watched = fault_watch(program); */
const struct program *fault_watch(const struct program *program);
void fault_unwatch(const struct program **watched);
