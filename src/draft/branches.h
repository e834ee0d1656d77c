/* Which branches of a source's conditionals a compiler would take. */
#pragma once

/* A copy with the others blanked, which the caller frees. Where a condition rests on the compiler's or a
 * library's own macros, every branch stays. */
char *source_without_dead_branches(const char *source);
