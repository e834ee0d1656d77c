/* The valid tokens: the one in the data folder's admin.token, and those in the store. Their digests
 * are held in memory, so that checking one never waits for the database. Any thread may call. */
#pragma once

#include "model/token.h"
#include "store/store.h"

struct keyring;

/* Reads the first word of admin.token in a data folder. The caller frees `secret`. */
int admin_token_find(const char *folder, char **secret, struct error *err);
/* The same, but it makes the file if there is none. */
int admin_token_read(const char *folder, char **secret, struct error *err);

/* The store must outlive the keyring. */
int keyring_open(struct store *store, struct keyring **keyring, struct error *err);
void keyring_close(struct keyring *keyring);
DEFINE_AUTO(struct keyring, keyring_close)

/* Copies the token that has this secret, and notes its use. A refusal is ERROR_UNAUTHORIZED. */
int keyring_identify(struct keyring *keyring, const char *secret, struct access_token *token,
                     struct error *err);

/* Every token, oldest first, as a JSON list. */
cJSON *keyring_describe(struct keyring *keyring);

/* Adds a token with this name, scope and times, and gives its secret, which is not kept. */
int keyring_issue(struct keyring *keyring, const struct access_token *token,
                  char secret[DIGEST_HEX_SIZE], struct error *err);

/* Revoking the token in admin.token puts a new one there, so that nobody can be locked out. */
int keyring_revoke(struct keyring *keyring, const char *name, struct error *err);
