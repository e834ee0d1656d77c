/* How a library that kgauge has built describes a function, a kernel or a variable of its source. The
 * compiler fills this in, so it is the real signature. This file is also added to those sources, and so is
 * both C and C++, and includes nothing. */
#ifndef KGAUGE_ENTRY_POINT_H
#define KGAUGE_ENTRY_POINT_H

enum kgauge_kind {
    KGAUGE_UNSUPPORTED, /* such as a std::vector */
    KGAUGE_POINTER,
    KGAUGE_INTEGER,
    KGAUGE_FLOAT,
    KGAUGE_STRUCT
};

struct kgauge_parameter {
    enum kgauge_kind kind;
    unsigned long size;
    const char *type; /* as typeid names it, or else as C spells it */
};

struct kgauge_entry_point {
    int is_c;
    int returns_integer;
    unsigned long count;
    const struct kgauge_parameter *parameters;
    int (*call)(void **arguments); /* each is the address of a value */

    void *address;      /* a kernel's CUfunction, or where a variable lies on the GPU */
    unsigned long size; /* a variable's */
};

/* Returns NULL, or CUDA's reason for failing. */
typedef const char *kgauge_describer(struct kgauge_entry_point *);

#endif
