/* Builds and judges sets of attributes. */
#include "import/attributes.h"

enum { LARGEST_ALIGNMENT = 1 << 30 };

/* Of several refusals, a set keeps one that binds callers, since calls look only for those. */
static void note_refusal(Attributes *set, const char *attribute, bool binds_callers) {
    if (!(set->flags & ATTR_CANNOT_BE_CALLED)) set->refused = attribute;
    if (binds_callers) set->flags |= ATTR_CANNOT_BE_CALLED;
}

/* The hints that take an argument. */
static void add_hint(Attributes *set, uint64_t kind, uint64_t number) {
    uint32_t low = (uint32_t)number;
    uint64_t high = number >> 32;
    if (number == NO_ARGUMENT) return;
    switch (kind) {
    case ATTRIBUTE_DEREFERENCEABLE: set->dereferenceable = (uint32_t)MIN(number, INT32_MAX); break;
    case ATTRIBUTE_CAPTURES:
        if (!number) set->hints |= HINT_UNCAPTURED;
        break;
    case ATTRIBUTE_MEMORY:
        if (!(low & READS_ANY_MEMORY)) set->hints |= PROMISE_NO_READS;
        if (!(low & WRITES_ANY_MEMORY)) set->hints |= PROMISE_NO_WRITES;
        if (low <= TOUCHES_ARGUMENTS) set->hints |= PROMISE_ONLY_ARGUMENTS;
        break;
    case ATTRIBUTE_ALLOCSIZE:
        if (high >= UINT8_MAX || (low >= UINT8_MAX && low != UINT32_MAX)) break;
        set->size_arguments[0] = (uint8_t)(high + 1);
        set->size_arguments[1] = (uint8_t)(low + 1);
        break;
    default: break;
    }
}

void add_attribute(Trap *trap, Attributes *set, uint64_t kind, uint64_t number, SourceType *type) {
    const Keyword *keyword = keyword_numbered(kind);
    if (!keyword)
        fail(trap, "unknown attribute number %llu; lathe reads the IR of LLVM 15 to 22", (unsigned long long)kind);
    if (keyword->verdict == REFUSED) note_refusal(set, keyword->quoted, false);
    set->flags |= keyword->flags;
    set->hints |= keyword->hints;
    add_hint(set, kind, number);
    if (kind == ATTRIBUTE_ALIGN || kind == ATTRIBUTE_ALIGNSTACK) {
        if (!is_power_of_two(number)) fail(trap, "an alignment must be a power of two");
        uint32_t alignment = (uint32_t)MIN(number, LARGEST_ALIGNMENT);
        if (kind == ATTRIBUTE_ALIGN)
            set->alignment = alignment;
        else
            set->stack_alignment = alignment;
    }
    if (kind == ATTRIBUTE_BYVAL && !type) fail(trap, "byval needs a type");
    if (kind == ATTRIBUTE_BYVAL || kind == ATTRIBUTE_ELEMENTTYPE) set->type = type;
}

static void link_string(Arena *arena, Attributes *set, Text key, Text value) {
    StringAttribute attribute = {key, value, set->strings};
    set->strings = arena_copy(arena, &attribute, sizeof attribute);
}

void add_string_attribute(Arena *arena, Attributes *set, Text key, Text value) {
    const Setting *setting = find_setting(&string_attributes, key);
    if (setting && !allows_value(setting, value)) {
        Text spelling = value.size ? arena_format(arena, "\"%.*s\"=\"%.*s\"", TEXT_ARG(key), TEXT_ARG(value))
                                   : arena_format(arena, "\"%.*s\"", TEXT_ARG(key));
        note_refusal(set, spelling.data, setting->binds_callers);
    }
    link_string(arena, set, key, value);
}

void merge_attributes(Arena *arena, Attributes *into, const Attributes *from) {
    if (from->refused) note_refusal(into, from->refused, from->flags & ATTR_CANNOT_BE_CALLED);
    into->flags |= from->flags;
    into->hints |= from->hints;
    into->dereferenceable = MAX(into->dereferenceable, from->dereferenceable);
    if (from->size_arguments[0]) memcpy(into->size_arguments, from->size_arguments, sizeof from->size_arguments);
    if (from->alignment) into->alignment = from->alignment;
    if (from->stack_alignment) into->stack_alignment = from->stack_alignment;
    if (from->type) into->type = from->type;
    if (!into->strings) {
        into->strings = from->strings;
        return;
    }
    for (const StringAttribute *s = from->strings; s; s = s->next) link_string(arena, into, s->key, s->value);
}

void set_parameter_attributes(Arena *arena, AttributeList *list, uint32_t index, const Attributes *set) {
    bool has_hints = set->hints || set->dereferenceable;
    if (!set->flags && !has_hints && !set->alignment && !set->stack_alignment && !set->type && !set->refused) return;
    EXTEND_TO(arena, list->parameters, index);
    merge_attributes(arena, &list->parameters.items[index], set);
}
