/* One number as people write it, and the exact conversion of numbers between element types. */
#pragma once

#include "model/dtype.h"

struct numeral {
    double real;
    bool is_whole; /* `whole` is then its exact value */
    __int128 whole;
};

/* `mark` is the decimal mark, '.' or ','; the other may group thousands, as may an apostrophe or a
 * no-break space. False unless all the text is one number within the range of an f64. */
bool numeral_read(const char *text, size_t length, char mark, struct numeral *numeral);

/* A float type rounds to nearest. False if the number is out of range, or not whole for an integer
 * type. */
bool numeral_store(const struct numeral *numeral, enum dtype type, void *element);

/* The same for elements of another type. Returns the index of the first misfit, or `count`. */
size_t elements_convert(enum dtype from_type, const void *from, enum dtype to_type, void *to,
                        size_t count);
