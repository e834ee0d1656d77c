/* Guesses from the usual shapes of a kernel's code. Each text is one of a manifest's expressions, which
 * the caller frees, or NULL where the code gives no hint. */
#pragma once

#include "draft/signature.h"

enum { DEPTH_LIMIT = 4 }; /* of names that are defined by other names */

/* Of numbers, macros, constants and the template's parameters. */
char *body_constant(const struct signature *signature, struct range range);

/* Whether it uses, say, threadIdx along "y". */
bool body_uses(const struct signature *signature, const char *builtin, const char *axis);
bool is_member(const struct token *token, const char *builtin, const char *axis);

struct usage {
    bool reads_first; /* before it has written */
    bool writes;
    bool accumulates; /* by an atomic */
    bool escapes;     /* it is passed on or cast, so anything may be done with it */
};

struct usage body_usage(const struct signature *signature, const struct parameter *pointer);

/* Whether it bounds a loop or scales an index. */
bool body_ranges_over(const struct signature *signature, const struct parameter *integer);

/* Of one use of a pointer. The [ is found in reinterpret_cast<float4 *>(c)[i] too; NULL for none. */
bool is_in_atomic(const struct token *word);
const struct token *index_after(const struct token *word);
