#include "store/ceilings.h"

#include "base/clock.h"
#include "store/db.h"

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* The `driver` column: all that ceilings depend on besides the device itself. */
static char *conditions(const struct device_info *device)
{
    return xasprintf("%s%s%s", or_empty(string_map_get(&device->versions, "driver")),
                     device->power_mode ? " in " : "", or_empty(device->power_mode));
}

#define KEY(device, driver) \
    SQL_TEXT(or_empty((device)->uuid)), SQL_TEXT((device)->name), SQL_TEXT(driver)

int store_read_ceilings(struct store *store, struct device_info *device, bool *trusted,
                        struct error *err)
{
    AUTO(free) char *driver = conditions(device);
    SCOPED(transaction_end) struct transaction transaction = {0};
    TRY(transaction_read(store, &transaction, err));
    SCOPED(query_end)
    struct query query =
        QUERY(transaction.db,
              "SELECT ceilings, trusted FROM ceilings WHERE uuid = ? AND name = ? AND driver = ?",
              KEY(device, driver));
    *trusted = false;
    if (!query_next(&query))
        return query_check(&query, err);
    *trusted = query_int(&query, 1);
    return query_decode(&query, 0, POINTER_TO(&ceilings_codec), &device->ceilings, err);
}

int store_add_ceilings(struct store *store, const struct device_info *device,
                       const struct ceilings *ceilings, struct error *err)
{
    AUTO(free) char *driver = conditions(device);
    AUTO(free) char *json = codec_to_string(&ceilings_codec, ceilings);
    SCOPED(transaction_end) struct transaction transaction = {0};
    TRY(transaction_write(store, &transaction, err));
    TRY(EXECUTE(transaction.db, err, "INSERT OR REPLACE INTO ceilings VALUES (?, ?, ?, ?, ?, TRUE)",
                KEY(device, driver), SQL_INT(clock_unix_ms()), SQL_TEXT(json)));
    return transaction_commit(&transaction, err);
}
