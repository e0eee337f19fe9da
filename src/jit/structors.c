/* Lists a module's constructors and destructors in the order that a linker would give them. Each of their sections is
 * an array of pointers to functions, and its name may end in a priority, as in ".init_array.101". */
#include "jit/internal.h"

#include <stdlib.h>

typedef enum Direction { FORWARDS, BACKWARDS } Direction;

static int compare_structors(const void *a, const void *b) {
    const Structor *left = a;
    const Structor *right = b;
    if (left->priority != right->priority) return left->priority < right->priority ? -1 : 1;
    return left->order < right->order ? -1 : 1;
}

/* Early constructors have priority 0. Then come those whose section's name ends in a number, and then the rest. */
enum { FIRST_NUMBERED_PRIORITY = 1, UNNUMBERED_PRIORITY = FIRST_NUMBERED_PRIORITY + UINT16_MAX + 1 };

static uint32_t priority_of(const SectionSpec *spec, Direction direction) {
    if (spec->type == SECTION_EARLY_CONSTRUCTORS) return 0;
    const char *dot = memrchr(spec->name.data, '.', spec->name.size);
    uint64_t number = 0;
    bool is_numbered = dot && text_to_number(text_between(dot + 1, spec->name.data + spec->name.size), 10, &number);
    if (!is_numbered || number > UINT16_MAX) return UNNUMBERED_PRIORITY;
    return FIRST_NUMBERED_PRIORITY + (uint32_t)(direction == BACKWARDS ? UINT16_MAX - number : number);
}

static void add_structors(JitCode *code, StructorVector *list, const Section *section, Direction direction) {
    void (*const *functions)(void) = (void (*const *)(void))place_of(code, section->address);
    uint64_t count = section->size / sizeof *functions;
    uint32_t priority = priority_of(&section->spec, direction);
    for (uint64_t i = 0; i < count; i++) {
        Structor structor = {functions + (direction == BACKWARDS ? count - 1 - i : i), priority, list->count};
        PUSH(&code->arena, *list, structor);
    }
}

static bool has_stem(Text name, const char *stem) {
    bool starts = text_strip(&name, stem);
    return starts && (!name.size || name.data[0] == '.');
}

static void sort_structors(StructorVector *list) {
    if (list->count) qsort(list->items, list->count, sizeof(Structor), compare_structors);
}

/* Linkers also take the older .ctors and .dtors, whose entries and numbers run the other way. */
void list_structors(JitCode *code, const Object *object) {
    FOR_EACH(section, object->sections) {
        SectionType type = section->spec.type;
        if (!(section->spec.flags & SECTION_LOADED)) continue;
        if (type == SECTION_CONSTRUCTORS || type == SECTION_EARLY_CONSTRUCTORS)
            add_structors(code, &code->constructors, section, FORWARDS);
        else if (type == SECTION_DESTRUCTORS)
            add_structors(code, &code->destructors, section, FORWARDS);
        else if (has_stem(section->spec.name, ".ctors"))
            add_structors(code, &code->constructors, section, BACKWARDS);
        else if (has_stem(section->spec.name, ".dtors"))
            add_structors(code, &code->destructors, section, BACKWARDS);
    }
    sort_structors(&code->constructors);
    sort_structors(&code->destructors);
}
