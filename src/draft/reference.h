/* The file's own function for the processor, which can be the truth. */
#pragma once

#include "draft/signature.h"

/* Whether it is named as a reference is, such as add_cpu or computeGold. */
bool reference_is_named_so(const struct signature *function);

/* Of those that take the buffers of `entry`, the one whose name is most like its own; or NULL. Unless `entry`
 * is all that the file computes, their names must be alike. */
const struct signature *reference_find(const signature_list *references,
                                       const struct signature *entry, bool is_all);

/* The pointer of `entry` that one of the reference's stands for, or NULL. */
const struct parameter *reference_counterpart(const struct signature *reference,
                                              const struct parameter *pointer,
                                              const struct signature *entry);
