/* The HTTP API over a service. Each connection has a thread, so a client that waits holds up no
 * other. */
#pragma once

#include "service/service.h"

#define DEFAULT_LISTEN "127.0.0.1:8750"

struct server_settings {
    char *listen;             /* HOST:PORT, with an IPv6 host in brackets; NULL for the default */
    char *tls_cert, *tls_key; /* paths; NULL for plain HTTP */
    bool require_token, public_read;
};

struct server;

/* Takes the address, but answers nobody yet. */
int server_open(const struct server_settings *settings, struct server **server, struct error *err);

/* Reads or makes the admin token, and begins to answer. The service must outlive the server. */
int server_start(struct server *server, struct service *service, struct error *err);

/* Lets the requests under way finish, briefly. Stop the queue first, to release those that wait. */
void server_close(struct server *server);
DEFINE_AUTO(struct server, server_close)

/* "http://127.0.0.1:8750/", with the real port if 0 was asked for. */
const char *server_url(const struct server *server);
/* Adds the URLs at which other machines reach a server that listens on every interface. */
void server_network_urls(const struct server *server, string_list *urls);
bool server_requires_token(const struct server *server);

/* Where a browser finds the dashboard of a started server, or NULL if it was built without one. The
 * caller frees it. With `signed_in`, the admin token is in the fragment, which is never sent. */
char *server_dashboard_link(const struct server *server, bool signed_in);
