/* Sharing the server among its clients, so that none can starve the rest or use up the memory.
 *
 * Connections and memory are bounded. When either runs short, the clients that have sat on it longest
 * are dropped. Only a few handlers of each scope work at once. Any thread may call. */
#pragma once

#include "model/token.h"

#include <microhttpd.h>

struct connection_limits;
struct http_client; /* one connection */

/* `connection_limit` is libmicrohttpd's, which these limits stay below. */
struct connection_limits *connection_limits_new(unsigned connection_limit);
void connection_limits_free(struct connection_limits *limits);

/* For MHD_OPTION_NOTIFY_CONNECTION, with the limits as its context. */
void connection_limits_notify(void *limits, struct MHD_Connection *connection, void **client,
                              enum MHD_ConnectionNotificationCode event);
struct http_client *http_client_of(struct MHD_Connection *connection);

/* Says how much a request or its reply now takes, in place of what was said before. Uploads are
 * counted apart from all else. A refusal is ERROR_BUSY. */
int http_client_hold(struct http_client *client, size_t bytes, bool upload, struct error *err);
void http_client_release(struct http_client *client);

/* Between these, the client is waiting for the server, and is not dropped. */
void http_client_begin_handling(struct http_client *client, enum scope scope);
void http_client_end_handling(struct http_client *client);

/* A handler that only waits gives up its turn meanwhile. */
void http_client_yield_turn(struct http_client *client);
void http_client_take_turn(struct http_client *client);
