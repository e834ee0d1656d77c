/* kgauge backup: a copy of a data folder, which may be in use. */
#include "store/backup.h"

#include "cli/command.h"
#include "service/service.h"

#include <inttypes.h>
#include <signal.h>

static const struct flag flags[] = {
    {"data", "DIR", FLAG_TEXT, 0, "The data folder to copy (default ~/.local/state/kgauge)"},
    {0},
};

static int back_up(int argc, char **argv, struct backup_totals *totals, struct error *err)
{
    SCOPED(string_list_clear) string_list operands = {0};
    AUTO(free) char *usual = service_default_folder();
    char *source = usual;
    TRY(command_parse(&backup_command, argc, argv, &source, &operands, err));
    if (operands.count != 1 || !*operands.items[0])
        return error_set(err, ERROR_INVALID, "name one new folder; see kgauge backup --help");
    if (!source)
        return error_set(err, ERROR_INVALID, "HOME is not set; name the data folder with --data");
    TRY(store_backup(source, operands.items[0], totals, err));
    printf("Copied %" PRId64 " runs and %" PRId64 " files (%.1f MB) to %s\n", totals->runs,
           totals->files, (double)totals->bytes / 1e6, operands.items[0]);
    return 0;
}

static int run(int argc, char **argv)
{
    struct backup_totals totals = {0};
    struct error err;
    signal(SIGXFSZ, SIG_IGN);
    int status = back_up(argc, argv, &totals, &err) < 0 ? command_fail(&err) : 0;
    LIST_EACH(name, totals.missing) {
        fprintf(stderr, "kgauge: %s is missing from the data folder, and so from the backup\n",
                *name);
        status = MAX(status, EXIT_FAILED);
    }
    string_list_clear(&totals.missing);
    return status;
}

const struct command backup_command = {
    .name = "backup",
    .operands = "NEW_FOLDER",
    .summary = "Copy a data folder, even while its daemon runs",
    .details =
        "The copy is checked, and is itself a data folder: to restore, serve it with --data. "
        "The status is 1 if the data folder lacks a file that it should have.",
    .example = "kgauge backup /mnt/backups/kgauge-$(date +%F)",
    .flags = flags,
    .run = run,
};
