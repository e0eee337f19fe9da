/* Builds sets of attributes, and judges each attribute by the tables in settings/.
 *
 * A refused attribute is no error yet, since it may belong to a declaration that nothing calls. The set remembers it,
 * and require_supported fails once a body or a call depends on the set. */
#pragma once
#include "ir/attributes.h"
#include "settings/settings.h"

/* Keyword attributes are numbered as in bitcode. These take an argument that matters. */
enum {
    ATTRIBUTE_ALIGN = 1,
    ATTRIBUTE_BYVAL = 3,
    ATTRIBUTE_ALIGNSTACK = 25,
    ATTRIBUTE_DEREFERENCEABLE = 41,
    ATTRIBUTE_ALLOCSIZE = 51, /* a parameter's index in the high half, and another or all ones in the low half */
    ATTRIBUTE_ELEMENTTYPE = 77,
    ATTRIBUTE_MEMORY = 86,    /* two bits for each kind of memory, from the arguments' up: reads, and writes */
    ATTRIBUTE_CAPTURES = 102, /* 0 for none */
};
enum { READS_ANY_MEMORY = 0x55555555, WRITES_ANY_MEMORY = 0x2aaaaaaa, TOUCHES_ARGUMENTS = 3 };

#define NO_ARGUMENT UINT64_MAX

/* Adds a keyword attribute. `number` or `type` is its argument, if it takes one. */
void add_attribute(Trap *trap, Attributes *set, uint64_t kind, uint64_t number, SourceType *type);
void add_string_attribute(Arena *arena, Attributes *set, Text key, Text value);
/* Where both sets give an alignment or a type, that of `from` wins. */
void merge_attributes(Arena *arena, Attributes *into, const Attributes *from);
/* Merges `set` into the attributes of a parameter, unless it has nothing that a parameter can use. */
void set_parameter_attributes(Arena *arena, AttributeList *list, uint32_t index, const Attributes *set);
