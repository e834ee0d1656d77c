/* The tokens that were made through the API. */
#pragma once

#include "model/token.h"
#include "store/store.h"

/* Adds them to `tokens`, oldest first. */
int store_read_tokens(struct store *store, access_token_list *tokens, struct error *err);
int store_add_token(struct store *store, const struct access_token *token, struct error *err);
int store_delete_token(struct store *store, const char *name, struct error *err);
int store_note_token_use(struct store *store, const struct access_token *token, struct error *err);
