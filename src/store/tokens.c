#include "store/tokens.h"

#include "store/db.h"

#include <stdio.h>

int store_read_tokens(struct store *store, access_token_list *tokens, struct error *err)
{
    SCOPED(transaction_end) struct transaction transaction = {0};
    TRY(transaction_read(store, &transaction, err));
    SCOPED(query_end)
    struct query query = QUERY(
        transaction.db,
        "SELECT name, scope, created_ms, expires_ms, used_ms, digest FROM tokens ORDER BY rowid",
        {0});
    while (query_next(&query)) {
        int scope = enum_find(scope_names, query_text(&query, 1));
        struct access_token *token = LIST_ADD(*tokens);
        *token =
            (struct access_token){xstrdup(query_text(&query, 0)), MAX(scope, SCOPE_PUBLIC),
                                  query_int(&query, 2), query_int(&query, 3), query_int(&query, 4)};
        snprintf(token->digest, sizeof(token->digest), "%s", query_text(&query, 5));
    }
    return query_check(&query, err);
}

int store_add_token(struct store *store, const struct access_token *token, struct error *err)
{
    SCOPED(transaction_end) struct transaction transaction = {0};
    TRY(transaction_write(store, &transaction, err));
    TRY(EXECUTE(transaction.db, err,
                "INSERT INTO tokens (name, digest, scope, created_ms, expires_ms, used_ms) "
                "VALUES (?, ?, ?, ?, ?, 0)",
                SQL_TEXT(token->name), SQL_TEXT(token->digest), SQL_TEXT(scope_names[token->scope]),
                SQL_INT(token->created_ms), SQL_INT(token->expires_ms)));
    return transaction_commit(&transaction, err);
}

int store_delete_token(struct store *store, const char *name, struct error *err)
{
    SCOPED(transaction_end) struct transaction transaction = {0};
    TRY(transaction_write(store, &transaction, err));
    TRY(EXECUTE(transaction.db, err, "DELETE FROM tokens WHERE name = ?", SQL_TEXT(name)));
    return transaction_commit(&transaction, err);
}

int store_note_token_use(struct store *store, const struct access_token *token, struct error *err)
{
    SCOPED(transaction_end) struct transaction transaction = {0};
    TRY(transaction_write(store, &transaction, err));
    TRY(EXECUTE(transaction.db, err, "UPDATE tokens SET used_ms = ? WHERE digest = ?",
                SQL_INT(token->used_ms), SQL_TEXT(token->digest)));
    return transaction_commit(&transaction, err);
}
