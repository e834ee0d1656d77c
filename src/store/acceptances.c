#include "store/acceptances.h"

#include "store/db.h"

static int add_case(sqlite3 *db, const struct accepted_case *accepted, struct error *err)
{
    AUTO(free) char *json = codec_to_string(&accepted_case_codec, accepted);
    TRY(EXECUTE(db, err,
                "INSERT INTO acceptances (plugin, accepted) SELECT id, ? FROM plugins WHERE id = ?",
                SQL_TEXT(json), SQL_TEXT(accepted->plugin)));
    if (!sqlite3_changes(db))
        return error_set(err, ERROR_CONFLICT,
                         "the candidate %.12s is not stored here; upload it, and gate it again",
                         accepted->plugin);
    return 0;
}

int store_accept(struct store *store, const struct run *gate, const accepted_list *cases,
                 struct error *err)
{
    AUTO(free) char *json = codec_to_string(&acceptance_codec, gate->accepted);
    SCOPED(transaction_end) struct transaction transaction = {0};
    TRY(transaction_write(store, &transaction, err));
    LIST_EACH(accepted, *cases)
        TRY(add_case(transaction.db, accepted, err));
    TRY(EXECUTE(transaction.db, err,
                "UPDATE runs SET run = json_set(run, '$.accepted', json(?)) WHERE id = ?",
                SQL_TEXT(json), SQL_INT(gate->id)));
    return transaction_commit(&transaction, err);
}

int store_add_accepted(struct store *store, const accepted_list *cases, struct error *err)
{
    SCOPED(transaction_end) struct transaction transaction = {0};
    if (!cases->count)
        return 0;
    TRY(transaction_write(store, &transaction, err));
    for (size_t i = cases->count; i--;)
        TRY(add_case(transaction.db, &cases->items[i], err));
    return transaction_commit(&transaction, err);
}

int store_read_accepted(struct store *store, const char *plugin, accepted_list *cases,
                        struct error *err)
{
    SCOPED(transaction_end) struct transaction transaction = {0};
    TRY(transaction_read(store, &transaction, err));
    SCOPED(query_end)
    struct query query =
        QUERY(transaction.db, "SELECT accepted FROM acceptances WHERE plugin = ? ORDER BY id DESC",
              SQL_TEXT(plugin));
    while (query_next(&query))
        TRY(query_decode(&query, 0, &accepted_case_codec, LIST_ADD(*cases), err));
    return query_check(&query, err);
}
