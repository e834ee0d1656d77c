/* Folders, and files too large to hold in memory. */
#pragma once

#include "base/file.h"

/* Adds the names in a folder, in no order. A missing folder is ERROR_NOT_FOUND. */
int folder_list(const char *path, string_list *names, struct error *err);

/* Makes a private folder under TMPDIR, or else /tmp. The caller frees the path. */
int folder_make_temporary(char **path, struct error *err);

/* Removes what it can of a folder and all in it. Links are not followed. */
void folder_remove(const char *path);

/* Copies to a new file of the same mode, and flushes it. A missing `from` is ERROR_NOT_FOUND. */
int file_copy(const char *from, const char *to, struct error *err);
