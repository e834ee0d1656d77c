/* Commands whose first operand says what to do, as in "kgauge token create". */
#pragma once

#include "cli/connection.h"

struct command_action {
    const char *name;
    size_t least, most; /* operands after its name */
    /* Its name is no longer among the query's operands. Returns an exit status, or -1. */
    int (*job)(struct daemon_query *query, struct error *err);
};

/* `actions` ends with {0}. With no operand, the first is done. */
int action_dispatch(const struct command *command, const struct command_action *actions,
                    struct daemon_query *query, struct error *err);

/* Sends a request with no body to COLLECTION/NAME and then `rest`, for each operand as NAME. */
int action_on_each(struct daemon_query *query, const char *method, const char *collection,
                   const char *rest, struct error *err);
