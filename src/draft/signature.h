/* A function of a source, and the types of its parameters. */
#pragma once

#include "model/dtype.h"
#include "source/outline.h"

/* What a function takes. A struct is listed as its members, and the __constant__ variables that it reads
 * come last. */
struct parameter {
    char *name;               /* one that a manifest can use; made up if it has none */
    const struct token *word; /* its name in the source, or NULL */
    struct range spelling;    /* of its type */
    struct range value;  /* after its =, or of a template's parameter, the argument found for it */
    struct range bounds; /* an array's brackets */
    size_t place;        /* among a call's arguments */
    bool is_pointer, is_const;
    bool is_type;  /* a template's typename */
    bool is_known; /* whether `type` is set */
    bool is_void, is_enum, is_stream, is_member, is_symbol;
    enum dtype type;
    int lanes;     /* 4 for float4 */
    int alignment; /* of a member's struct, where that is more than its members' */
};

typedef LIST(struct parameter) parameter_list;

/* A call or a launch. */
struct site {
    const struct signature *caller, *callee;
    struct range templates, arguments;
    struct range configuration; /* between <<< and >>> */
};

enum function_kind { FUNCTION_HOST, FUNCTION_DEVICE, FUNCTION_KERNEL };

struct signature {
    const struct signatures *all;
    enum function_kind kind;
    char *name; /* with its namespaces */
    const struct token *word;
    struct range head, body;
    struct site site;                  /* the first that uses it; with no caller if there is none */
    LIST(struct site) launches;        /* in its body */
    const struct signature *named_for; /* see entry_named_for() */
    bool has_other_sites;              /* that differ from the first */
    bool is_overloaded;                /* so no site is known to be its own */
    parameter_list templates, parameters;
    LIST(const struct token *) changes; /* where a block opens, or a variable may get a value */
};

typedef LIST(const struct signature *) signature_list;

struct signatures {
    const struct outline *outline;
    struct signature *items;
    size_t count;
    word_index names;    /* of its items */
    word_index declared; /* the names of the outline's declarations */
    int64_t *steps_left; /* for all translating, so that a draft's cost follows its source's size */
};

bool signature_is_chosen(const struct signature *signature, struct range chosen);

/* The function whose body holds the token, or NULL. */
const struct signature *signature_around(const struct signatures *all, const struct token *token);
/* A kernel may have the name of its launcher. */
const struct signature *signature_named(const struct signatures *all, const struct token *word,
                                        bool is_kernel);

/* Reads a declaration such as "const float *x". */
struct parameter parameter_read(struct range range, size_t place);

/* The one that this word names, or NULL. */
const struct parameter *parameter_find(const parameter_list *parameters, const struct token *word);

static inline bool parameter_is_integer(const struct parameter *parameter)
{
    return parameter && parameter->is_known && !parameter->is_pointer &&
           !dtype_is_float(parameter->type);
}

/* Whether its name has one of the words, in any case. They have spaces between. */
bool name_has(const char *name, const char *words);

/* Fills in the type from its spelling, through macros, aliases and the template's parameters. */
void parameter_resolve(const struct signature *signature, struct parameter *parameter);

/* How CUDA C++ spells a type. */
const char *dtype_spelling(enum dtype type);

/* The item of a list with commas; empty if there are too few. */
struct range range_item(struct range list, size_t place);

/* What follows the first `word =` in a range, up to its comma or semicolon; empty if there is none. */
struct range range_assigned(struct range range, const struct token *word);
