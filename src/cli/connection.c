#include "cli/connection.h"

#include "base/file.h"
#include "model/plugin_format.h"
#include "terminal/terminal.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <unistd.h>

#define AT(member) offsetof(struct client_settings, member)
const struct flag connection_flags[] = {
    {"url", "URL", FLAG_TEXT, AT(url),
     "The daemon (default KGAUGE_URL, or this machine's); KGAUGE_TOKEN is its token"},
    {"cacert", "FILE", FLAG_TEXT, AT(certificate),
     "The certificate to trust for an https URL (default KGAUGE_CACERT, or the system's)"},
    {"local", NULL, FLAG_SWITCH, AT(local), "Do the job in this process, with no daemon"},
    {"data", "DIR", FLAG_TEXT, AT(service.data_folder),
     "The data folder of --local, or of the daemon on this machine to use"},
    {0},
};

const struct flag local_job_flags[] = {
    FLAGS_OF(connection_flags, 0),
    {"plugins", "DIR", FLAG_LIST, AT(service.plugin_folders),
     "With --local: offer the plugins in this folder; can be repeated"},
    {"python", "PATH", FLAG_TEXT, AT(service.python),
     "With --local: the interpreter for .py plugins"},
    {"no-tracing", NULL, FLAG_SWITCH, AT(service.queue.no_tracing),
     "With --local: never load CUPTI"},
    {"no-ceilings", NULL, FLAG_SWITCH, AT(service.no_ceilings),
     "With --local: do not measure the ceilings of new devices"},
    {0},
};

const struct flag patience_flags[] = {
    {"patience", "SECONDS", FLAG_TEXT, AT(patience),
     "How long to retry a daemon that has gone away (default 120)"},
    {0},
};

const struct flag daemon_query_flags[] = {
    {"json", NULL, FLAG_SWITCH, offsetof(struct daemon_query, json), "Print JSON"},
    FLAGS_OF(connection_flags, offsetof(struct daemon_query, connection)),
    {0},
};

int daemon_query_main(const struct command *command, int argc, char **argv,
                      struct daemon_query *query,
                      int (*job)(struct daemon_query *query, struct error *err))
{
    struct error err;
    int result = command_parse(command, argc, argv, query,
                               command->operands ? &query->operands : NULL, &err);
    result = result < 0 ? result : job(query, &err);
    client_close(query->client);
    command_clear(command, query);
    string_list_clear(&query->operands);
    return command_status(result, &err);
}

int daemon_query_connect(struct daemon_query *query, struct error *err)
{
    query->connection.service.no_ceilings = true;
    return query->client ? 0 : client_open(&query->connection, &query->client, err);
}

int daemon_query_print(const struct daemon_query *query, const cJSON *reply,
                       const struct reply_view *view, struct error *err)
{
    if (query->json) {
        print_json(reply);
        return 0;
    }
    AUTO(free) void *value = xcalloc(1, view->codec->size);
    TRY(client_decode(view->codec, reply, value, err));
    view->print(value);
    codec_clear(view->codec, value);
    return 0;
}

int daemon_query_show(struct daemon_query *query, const struct client_request *request,
                      const struct reply_view *view, struct error *err)
{
    AUTO(cJSON_Delete) cJSON *reply = NULL;
    TRY(daemon_query_connect(query, err));
    TRY(client_ask(query->client, request, view ? &reply : NULL, err));
    return view ? daemon_query_print(query, reply, view, err) : 0;
}

const char *daemon_query_operand(const struct daemon_query *query, size_t index)
{
    return index < query->operands.count ? query->operands.items[index] : NULL;
}

/* Takes over `json`. */
static void print_json_text(char *json)
{
    SCOPED(text_clear) struct text escaped = {0};
    json_escape_controls(json, &escaped);
    free(json);
    puts(text_string(&escaped));
}

void print_json(const cJSON *json)
{
    print_json_text(json_to_string(json));
}

void print_as_json(const struct codec *codec, const void *value)
{
    print_json_text(codec_to_string(codec, value));
}

int print_reply(struct client *client, const char *path, struct error *err)
{
    SCOPED(client_reply_clear) struct client_reply reply = {0};
    TRY(client_send(client, &(struct client_request){.path = path, .must_finish = true}, &reply,
                    err));
    if (strspn(text_string(&reply.body), "{[")) {
        AUTO(free) char *json = text_take(&reply.body);
        json_escape_controls(json, &reply.body);
    }
    if (isatty(STDOUT_FILENO))
        terminal_print(STYLE_PLAIN, "%s", text_string(&reply.body));
    else
        fwrite(text_string(&reply.body), 1, reply.body.length, stdout);
    return 0;
}

int check_holds_no_code(const char *file, struct error *err)
{
    bool names_code = plugin_format_of(file) >= 0 ||
                      fnmatch("*.@(h|hh|hpp|inl)", file, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
    if (names_code && access(file, F_OK) == 0)
        return error_set(err, ERROR_INVALID,
                         "that would overwrite the code in %s; name a file to write", file);
    return 0;
}

/* The file is written in place, since it may be a device or a file that CI has made for the
 * purpose. */
int save_text(const struct text *text, const char *file, struct error *err)
{
    if (string_equal(file, "-")) {
        terminal_print(STYLE_PLAIN, "%s", text_string(text));
        return 0;
    }
    TRY(check_holds_no_code(file, err));
    AUTO(free) char *copy = xstrdup(file);
    TRY(folder_make(dirname(copy), 0777, err));
    SCOPED(fd_close) int fd = open(file, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0 || fd_write_all(fd, text->data, text->length) < 0)
        return error_errno(err, "cannot write %s", file);
    return 0;
}

int save_reply(struct client *client, const char *path, const char *file, struct error *err)
{
    SCOPED(client_reply_clear) struct client_reply reply = {0};
    if (string_equal(file, "-"))
        return print_reply(client, path, err);
    TRY(client_send(client, &(struct client_request){.path = path, .must_finish = true}, &reply,
                    err));
    return save_text(&reply.body, file, err);
}
