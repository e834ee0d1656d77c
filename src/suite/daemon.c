#include "suite/daemon.h"

#include "base/clock.h"
#include "client/interrupt.h"
#include "terminal/terminal.h"

#include <math.h>
#include <unistd.h>

enum { LONGEST_PAUSE_S = 10, SLICE_US = 20000 };

void pause_for(double seconds)
{
    int64_t start_ns = clock_now_ns();
    while (!interrupted() && clock_seconds_since(start_ns) < seconds)
        usleep(SLICE_US);
}

static bool is_temporary(const struct error *err)
{
    return err->kind == ERROR_UNAVAILABLE || err->kind == ERROR_BUSY || err->kind == ERROR_INTERNAL;
}

int suite_daemon_send(const struct suite_daemon *daemon, const struct client_request *request,
                      struct client_reply *reply, struct error *err)
{
    int64_t start_ns = clock_now_ns();
    for (int tries = 0; client_send(daemon->client, request, reply, err) < 0; tries++) {
        double left_s = daemon->patience_s - clock_seconds_since(start_ns);
        if (!is_temporary(err) || !(left_s > 0) || interrupted())
            return -1;
        if (!tries)
            terminal_note("trying again for %g s: %s", daemon->patience_s, err->message);
        client_reply_clear(reply);
        pause_for(fmin(left_s, fmin(ldexp(0.25, tries), LONGEST_PAUSE_S)));
    }
    return 0;
}

int suite_daemon_ask(const struct suite_daemon *daemon, const struct client_request *request,
                     const struct codec *codec, void *value, struct error *err)
{
    SCOPED(client_reply_clear) struct client_reply reply = {0};
    AUTO(cJSON_Delete) cJSON *json = NULL;
    TRY(suite_daemon_send(daemon, request, &reply, err));
    if (json_parse(text_string(&reply.body), reply.body.length, &json, err) < 0)
        return error_prefix(err, "the answer is not a kgauge daemon's");
    return client_decode(codec, json, value, err);
}
