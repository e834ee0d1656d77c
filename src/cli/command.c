#include "cli/command.h"

#include "base/json.h"
#include "base/suggest.h"
#include "terminal/terminal.h"

#include <math.h>

static void add_flags(const struct flag *flag, size_t offset, flag_list *flags)
{
    for (; flag && flag->name; flag++) {
        if (flag->type == FLAG_GROUP) {
            add_flags(flag->group, offset + flag->offset, flags);
            continue;
        }
        struct flag *added = LIST_ADD(*flags);
        *added = *flag;
        added->offset += offset;
    }
}

flag_list command_flags(const struct command *command)
{
    flag_list flags = {0};
    add_flags(command->flags, 0, &flags);
    return flags;
}

void flag_list_clear(flag_list *flags)
{
    free(flags->items);
}

static int find_flag(const struct command *command, const char *given, struct flag *found,
                     struct error *err)
{
    SCOPED(flag_list_clear) flag_list flags = command_flags(command);
    struct suggestion suggestion = {.given = given};
    LIST_EACH(flag, flags) {
        AUTO(free) char *spelled = xasprintf("--%s", flag->name);
        if (string_equal(spelled, given)) {
            *found = *flag;
            return 0;
        }
        suggest_offer(&suggestion, spelled);
    }
    error_format(err, ERROR_INVALID, "%s: unknown option \"%s\"", command->name, given);
    if (suggestion.offered && 3 * suggestion.distance <= strlen(given))
        return error_suffix(err, "; did you mean %s?", suggestion.nearest);
    return error_suffix(err, "; see kgauge %s --help", command->name);
}

static int read_number(const struct flag *flag, const char *value, double *number,
                       struct error *err)
{
    char *end;
    *number = strtod(value, &end);
    bool percent = flag->type == FIELD_SHARE && string_equal(end, "%");
    if (end == value || (*end && !percent) || !isfinite(*number))
        return error_set(err, ERROR_INVALID, "--%s needs a number, not \"%s\"", flag->name, value);
    /* A bare 0.2 that was meant as 0.2% would let nearly anything through a gate. */
    if (flag->type == FIELD_SHARE && !percent && *number >= 0.1)
        return error_set(err, ERROR_INVALID,
                         "--%s %s would be %g%%; add a percent sign, as in %s%%", flag->name, value,
                         *number * 100, value);
    if (percent && *number >= 100)
        return error_set(err, ERROR_INVALID, "--%s must be under 100%%", flag->name);
    *number /= percent ? 100 : 1;
    return 0;
}

static int set_field(const struct flag *flag, const char *value, cJSON **object, struct error *err)
{
    double number = 0;
    if (flag->type >= FIELD_NUMBER)
        TRY(read_number(flag, value, &number, err));
    AUTO(free) char *name = xstrdup(flag->field ?: flag->name);
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    *object = *object ?: cJSON_CreateObject();
    cJSON_DeleteItemFromObjectCaseSensitive(*object, name);
    json_put(*object, name,
             flag->type == FIELD_SWITCH ? cJSON_CreateTrue()
             : flag->type == FIELD_TEXT ? cJSON_CreateString(value)
                                        : cJSON_CreateNumber(number));
    return 0;
}

static int set_flag(const struct flag *flag, char *value, void *place, struct error *err)
{
    if (flag->type == FLAG_SWITCH)
        *(bool *)place = true;
    else if (flag->type == FLAG_TEXT)
        *(char **)place = value;
    else if (flag->type == FLAG_LIST)
        *LIST_ADD(*(string_list *)place) = xstrdup(value);
    else
        return set_field(flag, value, place, err);
    return 0;
}

/* Reads the flag at argv[*at], and moves `at` on to its value if that is the next argument. */
static int parse_flag(const struct command *command, char **argv, int *at, void *settings,
                      struct error *err)
{
    char *equals = strchr(argv[*at], '=');
    AUTO(free) char *name = xstrndup(argv[*at], strcspn(argv[*at], "="));
    struct flag flag = {0};
    TRY(find_flag(command, name, &flag, err));
    if (!flag.value && equals)
        return error_set(err, ERROR_INVALID, "%s takes no value", name);
    char *value = !flag.value ? name : equals ? equals + 1 : argv[*at + 1];
    if (flag.value && (!value || !*value || (!equals && string_starts(value, "--"))))
        return error_set(err, ERROR_INVALID, "%s needs a value: %s %s", name, name, flag.value);
    *at += flag.value && !equals;
    return set_flag(&flag, value, (char *)settings + flag.offset, err);
}

/* It reads on after a fault, so that a command still knows where to write its reports. */
int command_parse(const struct command *command, int argc, char **argv, void *settings,
                  string_list *operands, struct error *err)
{
    bool flags_ended = false;
    int status = 0;
    for (int at = 1; at < argc; at++) {
        struct error later, *fault = status < 0 ? &later : err;
        if (!flags_ended && string_equal(argv[at], "--"))
            flags_ended = true;
        else if (!flags_ended && argv[at][0] == '-' && argv[at][1])
            status |= parse_flag(command, argv, &at, settings, fault);
        else if (operands)
            *LIST_ADD(*operands) = xstrdup(argv[at]);
        else
            status = error_set(fault, ERROR_INVALID, "unexpected \"%s\"; see kgauge %s --help",
                               argv[at], command->name);
    }
    return status;
}

void command_clear(const struct command *command, void *settings)
{
    SCOPED(flag_list_clear) flag_list flags = command_flags(command);
    LIST_EACH(flag, flags) {
        void *place = (char *)settings + flag->offset;
        if (flag->type == FLAG_LIST)
            string_list_clear(place);
        else if (flag->type >= FIELD_SWITCH)
            cJSON_Delete(STEAL(*(cJSON **)place));
    }
}

int command_misused(const struct command *command, const char *fault, struct error *err)
{
    return error_set(err, ERROR_INVALID, "%s: %s, as in: %.*s", command->name, fault,
                     (int)strcspn(command->example, "\n"), command->example);
}

int command_fail(const struct error *err)
{
    terminal_note("%s", err->message);
    return EXIT_TROUBLE;
}

int command_status(int result, const struct error *err)
{
    return result < 0 ? command_fail(err) : result;
}
