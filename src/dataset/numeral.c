#include "dataset/numeral.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

enum { LENGTH_LIMIT = 400 }; /* the largest f64, written out in full, fits */

/* Copies a number, leaving out what strtod() would not take. */
struct spelling {
    const char *at, *end;
    char plain[LENGTH_LIMIT + 1];
    size_t length;
};

static bool take(struct spelling *spelling, const char *word, char as)
{
    size_t length = strlen(word);
    if ((size_t)(spelling->end - spelling->at) < length ||
        strncasecmp(spelling->at, word, length) != 0)
        return false;
    spelling->at += length;
    if (as)
        spelling->plain[spelling->length++] = as;
    return true;
}

static size_t take_digits(struct spelling *spelling)
{
    size_t count = 0;
    for (; spelling->at < spelling->end && isdigit((unsigned char)*spelling->at); count++)
        spelling->plain[spelling->length++] = *spelling->at++;
    return count;
}

static void take_sign(struct spelling *spelling)
{
    (void)(take(spelling, "-", '-') || take(spelling, "+", 0) || take(spelling, "\u2212", '-'));
}

static bool take_group_mark(struct spelling *spelling, char mark)
{
    static const char *const others[] = {"'", "\u2019", "\u00a0", "\u202f", "\u2009"};
    if (spelling->at == spelling->end || *spelling->at == mark)
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(others); i++)
        if (take(spelling, others[i], 0))
            return true;
    return take(spelling, mark == '.' ? "," : ".", 0);
}

/* Returns the count of digits, or -1 if they are grouped otherwise than by thousands. */
static int take_whole_part(struct spelling *spelling, char mark)
{
    size_t count = take_digits(spelling);
    bool may_group = count >= 1 && count <= 3 && spelling->plain[spelling->length - count] != '0';
    for (; take_group_mark(spelling, mark); count += 3)
        if (!may_group || take_digits(spelling) != 3)
            return -1;
    return (int)count;
}

static struct numeral from_real(double real)
{
    /* Beyond 2^53, a float's digits may already have been rounded. */
    bool is_whole = fabs(real) < 0x1p53 && real == trunc(real);
    return (struct numeral){real, is_whole, is_whole ? (int64_t)real : 0};
}

static struct numeral from_digits(const char *plain)
{
    __int128 whole = 0;
    for (const char *c = plain + (*plain == '-'); *c; c++)
        whole = 10 * whole + (*c - '0');
    return (struct numeral){*plain == '-' ? -(double)whole : (double)whole, true,
                            *plain == '-' ? -whole : whole};
}

static bool read_word(struct spelling *spelling, struct numeral *numeral)
{
    if (take(spelling, "nan", 0))
        *numeral = from_real(NAN);
    else if (take(spelling, "infinity", 0) || take(spelling, "inf", 0))
        *numeral = from_real(spelling->length ? -INFINITY : INFINITY);
    else
        return false;
    return spelling->at == spelling->end;
}

bool numeral_read(const char *text, size_t length, char mark, struct numeral *numeral)
{
    struct spelling spelling;
    if (length == 0 || length > LENGTH_LIMIT)
        return false;
    spelling.at = text, spelling.end = text + length, spelling.length = 0;
    take_sign(&spelling);
    if (spelling.at < spelling.end && isalpha((unsigned char)*spelling.at))
        return read_word(&spelling, numeral);
    int digits = take_whole_part(&spelling, mark);
    size_t whole_length = spelling.length;
    size_t decimals = take(&spelling, mark == '.' ? "." : ",", '.') ? take_digits(&spelling) : 0;
    if (digits < 0 || digits + decimals == 0)
        return false;
    if (take(&spelling, "e", 'e') || take(&spelling, "d", 'e')) { /* Fortran writes a D */
        take_sign(&spelling);
        if (!take_digits(&spelling))
            return false;
    }
    spelling.plain[spelling.length] = '\0';
    *numeral = spelling.length == whole_length && digits <= 20
                   ? from_digits(spelling.plain)
                   : from_real(strtod(spelling.plain, NULL));
    return spelling.at == spelling.end && isfinite(numeral->real);
}

bool numeral_store(const struct numeral *numeral, enum dtype type, void *element)
{
    if (dtype_is_float(type)) {
        double stored = 0;
        dtype_store(type, &numeral->real, element, 1);
        dtype_load(type, element, &stored, 1);
        return isfinite(stored) || !isfinite(numeral->real);
    }
    int64_t bits = (int64_t)(uint64_t)numeral->whole;
    dtype_store_integers(type, &bits, element, 1);
    if (type == DTYPE_u64)
        return numeral->is_whole && numeral->whole == (uint64_t)bits;
    return numeral->is_whole && numeral->whole == bits && dtype_holds_integer(type, bits);
}

static struct numeral load(enum dtype type, const void *element)
{
    double real = 0;
    dtype_load(type, element, &real, 1);
    if (type == DTYPE_i64)
        return (struct numeral){real, true, *(const int64_t *)element};
    return type == DTYPE_u64 ? (struct numeral){real, true, *(const uint64_t *)element}
                             : from_real(real);
}

size_t elements_convert(enum dtype from_type, const void *from, enum dtype to_type, void *to,
                        size_t count)
{
    size_t from_size = dtype_size(from_type), to_size = dtype_size(to_type);
    if (from_type == to_type && count)
        memcpy(to, from, count * to_size);
    for (size_t i = 0; i < count && from_type != to_type; i++) {
        struct numeral numeral = load(from_type, (const char *)from + i * from_size);
        if (!numeral_store(&numeral, to_type, (char *)to + i * to_size))
            return i;
    }
    return count;
}
