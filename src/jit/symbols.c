/* The symbols of a JIT's modules, and the search for the others. */
#include "jit/internal.h"

#include <stdlib.h>

enum { FEWEST_BUCKETS = 16 };

static Export **bucket_of(const Jit *jit, Text name) {
    return &jit->buckets[hash_text(name) & (jit->bucket_count - 1)];
}

static void append_export(Jit *jit, Export *export) {
    Export **link = bucket_of(jit, export->name);
    while (*link) link = &(*link)->next;
    export->next = NULL;
    *link = export;
}

static void make_room(Jit *jit, size_t count) {
    if (count < jit->bucket_count) return;
    size_t new_count = round_up_to_power_of_two(2 * count + FEWEST_BUCKETS);
    Export **buckets = calloc(new_count, sizeof(Export *));
    if (!buckets) fail(jit->trap, "out of memory");
    Export **old = jit->buckets;
    size_t old_count = jit->bucket_count;
    jit->buckets = buckets;
    jit->bucket_count = new_count;
    for (size_t i = 0; i < old_count; i++) {
        for (Export *export = old[i]; export;) {
            Export *next = export->next;
            append_export(jit, export);
            export = next;
        }
    }
    free(old);
}

/* The definition that is not weak, or else the earliest. */
const Export *find_export(const Jit *jit, Text name) {
    if (!jit->bucket_count) return NULL;
    const Export *found = NULL;
    for (const Export *export = *bucket_of(jit, name); export; export = export->next)
        if (text_equal(export->name, name) && (!found || !export->is_weak)) found = export;
    return found;
}

const Export *find_body(const Jit *jit, Text name, BodyChoice choice) {
    const Export *found = NULL;
    for (const Export *export = *bucket_of(jit, name); export; export = export->next) {
        bool is_body = export->is_weak && export->is_function && text_equal(export->name, name);
        if (is_body && (choice == ANY_BODY || export->code->state == CODE_LINKED)) found = export;
    }
    return found;
}

void *address_of_export(const Export *export) {
    return export->ifunc ? export->code->imports.items[export->ifunc - 1].address : export->address;
}

/* Adds all of them or, where one clashes with a definition of another module, none. */
void add_exports(JitCode *code) {
    assert(!code->is_exported);
    Jit *jit = code->jit;
    make_room(jit, jit->export_count + code->exports.count);
    FOR_EACH(export, code->exports) {
        const Export *known = find_export(jit, export->name);
        if (known && !known->is_weak && !export->is_weak)
            fail(jit->trap, "'%s' is already defined, by %s", export->name.data, known->code->name);
    }
    FOR_EACH(export, code->exports) append_export(jit, export);
    jit->export_count += code->exports.count;
    code->is_exported = true;
}

void remove_exports(JitCode *code) {
    if (!code->is_exported) return;
    FOR_EACH(export, code->exports) {
        Export **link = bucket_of(code->jit, export->name);
        while (*link != export) link = &(*link)->next;
        *link = export->next;
    }
    code->jit->export_count -= code->exports.count;
    code->is_exported = false;
}

void *find_outside(Jit *jit, const char *name) {
    if (!strcmp(name, THREAD_ADDRESS_NAME)) return (void *)thread_address;
    if (is_word_of("__cxa_thread_atexit __cxa_thread_atexit_impl", text_of(name))) return (void *)add_thread_destructor;
    void *address = jit->resolver ? jit->resolver(jit->data, name) : NULL;
    if (!address) address = find_in_process(name);
    return address ? address : find_in_runtime(&jit->runtime, name);
}
