/* What a daemon says of itself, as the checks that kgauge doctor prints. */
#pragma once

#include "client/client.h"

enum health_status { HEALTH_OK, HEALTH_WARNING, HEALTH_FAULT };
extern const char *const health_status_names[];

struct health_check {
    char *name;
    char *device; /* may be NULL */
    enum health_status status;
    char *message;
    char *remedy; /* may be NULL */
};

typedef LIST(struct health_check) health_check_list;

/* The list, as {"checks": [...]}. */
extern const struct codec *const health_checks_codec;

int health_examine(struct client *client, health_check_list *checks, struct error *err);
void health_checks_clear(health_check_list *checks);
