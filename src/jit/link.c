/* Links modules that are already placed.
 *
 * They are linked in a group: those that were asked for, and all that these need and that are not linked yet. Linking
 * finds each import, stores its address in the words that use it, and runs the constructors. Where an import is
 * missing, the whole group goes back to being only placed, and may be tried again.
 *
 * The user's resolver and the constructors may call the API again, which sets the trap anew. So nothing here springs
 * the trap or allocates from an arena, and a group is a list through the modules themselves. */
#include "jit/internal.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* A module comes after the first one that needs it, so the steps that go from last to first reach providers early. */
typedef struct Group {
    JitCode *first, *last;
} Group;

/* Leaves the message in the trap without a jump, and returns false. */
PRINTF_LIKE(2) static bool refuse(Jit *jit, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    reset_trap(jit->trap, NULL);
    write_message(jit->trap, format, arguments);
    va_end(arguments);
    return false;
}

static void join_group(Group *group, JitCode *code) {
    assert(code->state == CODE_PLACED);
    code->state = CODE_LINKING;
    code->next_linking = NULL;
    code->previous_linking = group->last;
    if (group->last)
        group->last->next_linking = code;
    else
        group->first = code;
    group->last = code;
}

static bool bind_to_export(JitCode *code, Import *import) {
    const Export *source = import->source;
    if (source->is_thread_local != import->is_thread_local)
        return refuse(code->jit, "'%s' is thread-local in only one of %s and %s", import->name, code->name,
                      source->code->name);
    if (source->code != code) {
        import->provider = source->code;
        import->provider->users++;
    }
    import->is_found = true;
    return true;
}

static bool find_import(JitCode *code, Import *import) {
    Jit *jit = code->jit;
    Text name = text_of(import->name);
    import->source = find_export(jit, name);
    if (import->source) return bind_to_export(code, import);

    void *outside = find_outside(jit, import->name);
    import->source = find_export(jit, name); /* the resolver may have added a module */
    if (import->source) return bind_to_export(code, import);

    if (!import->is_thread_local) import->address = outside;
    if (!outside && !import->is_weak)
        return refuse(jit, "%s needs the symbol '%s', which is not defined", code->name, import->name);
    import->is_found = true;
    return true;
}

/* The body behind a gate is linked with the first module that needs it, so that a first call does not fail. */
static void join_with_body(Group *group, const Export *export) {
    if (export->code->state == CODE_PLACED) join_group(group, export->code);
    const Export *body = export->is_gate ? find_body(export->code->jit, export->name, ANY_BODY) : NULL;
    if (body && body->code->state == CODE_PLACED) join_group(group, body->code);
}

/* The modules that provide them join the group, and have their turn later in the same loop. */
static bool find_imports(Group *group) {
    for (JitCode *code = group->first; code; code = code->next_linking) {
        FOR_EACH(import, code->imports) {
            if (import->is_ifunc) continue;
            if (!import->is_found) {
                bool is_found = find_import(code, import);
                if (!is_found) return false;
            }
            if (import->provider) join_with_body(group, import->source);
        }
    }
    return true;
}

typedef enum WordKind { PLAIN_WORD, IFUNC_WORD } WordKind;

static WordKind kind_of_word(const Import *import) {
    return import->is_ifunc || (import->source && import->source->ifunc) ? IFUNC_WORD : PLAIN_WORD;
}

/* `late` is a copy of the code's late constants, which takes the words that lie among those. */
static bool patch_words(JitCode *code, WordKind kind, uint8_t *late) {
    FOR_EACH(use, code->uses) {
        const Import *import = &code->imports.items[use->import];
        if (kind_of_word(import) != kind) continue;
        assert(import->is_found);
        void *address = import->source ? address_of_export(import->source) : import->address;
        size_t offset = (size_t)(use->place - handle_of_code(code)) - code->late_start;
        bool fits =
            code->jit->model->patch(offset < code->late_size ? late + offset : use->place, (uintptr_t)use->place,
                                    use->type, (uintptr_t)address + (uint64_t)use->addend);
        if (!fits) return refuse(code->jit, "%s cannot reach '%s' from its data", code->name, import->name);
    }
    return true;
}

static bool fill_words_of(JitCode *code, WordKind kind) {
    uint8_t *sealed = handle_of_code(code) + code->late_start;
    uint8_t *late = malloc((size_t)code->late_size + 1);
    if (!late) return refuse(code->jit, "out of memory");
    memcpy(late, sealed, code->late_size);
    bool is_done = patch_words(code, kind, late);
    if (is_done && memcmp(late, sealed, code->late_size) != 0 &&
        !write_sealed(&code->room.region->pages, sealed, late, code->late_size))
        is_done = refuse(code->jit, "cannot write the constants of %s: %s", code->name, strerror(errno));
    free(late);
    return is_done;
}

static bool fill_words(const Group *group, WordKind kind) {
    for (JitCode *code = group->last; code; code = code->previous_linking)
        if (code->uses.count && !fill_words_of(code, kind)) return false;
    return true;
}

typedef void *IfuncResolver(unsigned long hardware_capabilities);

static void resolve_ifuncs(const Group *group) {
    for (JitCode *code = group->last; code; code = code->previous_linking) {
        FOR_EACH(import, code->imports) {
            if (!import->is_ifunc || import->is_found) continue;
            IfuncResolver *resolver = (IfuncResolver *)import->address;
            import->address = resolver(hardware_capabilities());
            import->is_found = true;
        }
    }
}

/* The words for ifuncs come last, since their resolvers may need the others. */
static bool bind_imports(Group *group) {
    bool are_found = find_imports(group);
    if (!are_found) return false;
    bool are_filled = fill_words(group, PLAIN_WORD);
    if (!are_filled) return false;
    resolve_ifuncs(group);
    return fill_words(group, IFUNC_WORD);
}

/* It moves to the front of the JIT's list, so that a module is destroyed before those that were linked earlier. */
static void mark_linked(JitCode *code) {
    code->state = CODE_LINKED;
    disown(&code->owned);
    own(&code->jit->codes, &code->owned);
    if (code->destructors.count) code->has_exit_handlers = true;
}

typedef enum Phase { REGISTER_DESTRUCTORS, RUN_CONSTRUCTORS } Phase;
typedef void Constructor(int count, char **arguments, char **environment);

static void take_structor(JitCode *code, Phase phase, void (*function)(void)) {
    if (phase == REGISTER_DESTRUCTORS) {
        add_exit_handler(function, handle_of_code(code));
        return;
    }
    Constructor *constructor = (Constructor *)function;
    constructor(code->jit->argument_count, code->jit->arguments, environ);
}

/* Merges the modules' sorted lists, and uses them up: by priority, and within one from the last module to the first. */
static void take_structors(const Group *group, Phase phase) {
    const uint64_t none_left = UINT64_MAX;
    uint64_t priority = 0;
    while (priority != none_left) {
        uint64_t next = none_left;
        for (JitCode *code = group->last; code; code = code->previous_linking) {
            StructorVector *left = phase == RUN_CONSTRUCTORS ? &code->constructors : &code->destructors;
            while (left->count && left->items->priority == priority) {
                take_structor(code, phase, *left->items->function);
                left->items++;
                left->count--;
            }
            if (left->count) next = MIN(next, left->items->priority);
        }
        priority = next;
    }
}

/* Other threads may enter a body as soon as its gate leads there, so that comes after the constructors. */
static bool link_group(Group *group) {
    bool is_bound = bind_imports(group);
    if (!is_bound) {
        for (JitCode *code = group->last; code; code = code->previous_linking) code->state = CODE_PLACED;
        return false;
    }
    for (JitCode *code = group->last; code; code = code->previous_linking) mark_linked(code);
    /* What the constructors give to atexit is registered later, so it runs before the destructors. */
    take_structors(group, REGISTER_DESTRUCTORS);
    take_structors(group, RUN_CONSTRUCTORS);
    for (JitCode *code = group->last; code; code = code->previous_linking) aim_gates(code);
    return true;
}

bool link_jit_code(JitCode *code) {
    if (code->state != CODE_PLACED) return true;
    Group group = {0};
    join_group(&group, code);
    return link_group(&group);
}

/* Of the modules that are not linked, the JIT's list has the latest first, so the earliest is constructed first. */
bool link_jit_program(Jit *jit, int count, char **arguments) {
    jit->argument_count = count;
    jit->arguments = arguments;
    Group group = {0};
    for (Owned *each = jit->codes; each; each = each->next) {
        JitCode *code = (JitCode *)each;
        if (code->state == CODE_PLACED && !code->is_removed) join_group(&group, code);
    }
    return link_group(&group);
}

void *look_up_in_jit(Jit *jit, Text name) {
    const Export *export = find_export(jit, name);
    if (!export) {
        refuse(jit, "no module defines the symbol '%.*s'", TEXT_ARG(name));
        return NULL;
    }
    Group group = {0};
    join_with_body(&group, export);
    bool is_linked = !group.first || link_group(&group);
    if (!is_linked) return NULL;
    void *address = export->is_thread_local ? thread_address(export->address) : address_of_export(export);
    if (!address) refuse(jit, "out of memory");
    return address;
}
