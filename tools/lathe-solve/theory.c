/* Loads a *theory*: the tables, rules and premises of one folder of the source tree, with the types to try them at. */
#include "driver/targets.h"
#include "machine/target.h"
#include "proof.h"

#include <assert.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>

static const struct {
    const char *name, *folder, *files;
} sets[] = {
#include "rule_sets.def"
};

unsigned theory_count(void) { return COUNT_OF(sets); }

int find_theory(const char *name) {
    const Target *target = find_target(text_of(name)); /* which may have several names */
    for (int i = 0; i < (int)COUNT_OF(sets); i++) {
        if (!strcmp(sets[i].name, name)) return i;
        if (target && target == find_target(text_of(sets[i].name))) return i;
    }
    return -1;
}

int theory_of_file(const char *path) {
    char *parent = realpath(path, NULL);
    if (!parent) return -1;
    *strrchr(parent, '/') = 0;
    struct stat own;
    bool exists = !stat(parent, &own);
    free(parent);
    if (!exists) return -1;
    for (int i = 0; i < (int)COUNT_OF(sets); i++) {
        struct stat folder;
        if (stat(sets[i].folder, &folder)) continue;
        if (own.st_dev == folder.st_dev && own.st_ino == folder.st_ino) return i;
    }
    return -1;
}

/* Rules for any target are tried on scalars, and on two lanes of a few. The combiner sees only what registers hold. */
#define SCALAR_NAMES "i1 i8 i16 i32 i64 f16 bf16 f32 f64 f80 f128"

static void add_types(Theory *theory, const char *names) {
    for (Text rest = text_of(names); rest.size;) {
        Type type = named_type(&theory->g, take_word(&rest));
        PUSH(theory->g.arena, theory->types, type);
    }
}

/* Rules for any target are tried on scalars, and on two lanes of a few. Only the combiner meets no odd widths. */
static void list_generic_types(Theory *theory) {
    add_types(theory, SCALAR_NAMES " i8x2 i16x2 f16x2");
    if (!strcmp(theory->name, "legalize") || !strcmp(theory->name, "optimize")) add_types(theory, "i3 i13 i128 i1x2");
}

static void add_if_held(Theory *theory, const Target *target, Type type) {
    if (target->registers->class_of(type, ~(FeatureSet)0)) PUSH(theory->g.arena, theory->types, type);
}

/* A target's rules are tried on every type that has a register on some CPU. */
static void list_target_types(Theory *theory, const Target *target) {
    enum { NARROWEST_VECTOR = 32, WIDEST_LANE = 64 };
    for (Text rest = TEXT(SCALAR_NAMES); rest.size;) {
        Type element = named_type(&theory->g, take_word(&rest));
        add_if_held(theory, target, element);
        unsigned bits = type_bits(element);
        if (element == TYPE_I1 || bits > WIDEST_LANE) continue;
        for (unsigned width = MAX(bits, NARROWEST_VECTOR); width <= REGISTER_BITS; width *= 2)
            add_if_held(theory, target, vector_of(element, width / bits));
    }
}

Theory *load_theory(Arena *arena, unsigned index, const char *const *extra, unsigned extra_count) {
    assert(index < COUNT_OF(sets));
    Theory *theory = NEW(arena, Theory);
    /* Samples serve to find ties, which matter here only for the rules that are inferred. */
    *theory = (Theory){.name = sets[index].name,
                       .g = {.arena = arena, .skips_samples = strcmp(sets[index].name, "combine") != 0}};
    VECTOR(const char *) paths = {0};
    for (Text files = text_of(sets[index].files); files.size;) {
        Text file = take_word(&files);
        PUSH(arena, paths, arena_format(arena, "%s/%.*s", sets[index].folder, TEXT_ARG(file)).data);
    }
    uint32_t own_count = paths.count;
    for (unsigned i = 0; i < extra_count; i++) {
        uint32_t at = 0;
        while (at < own_count && strcmp(basename(paths.items[at]), basename(extra[i])) != 0) at++;
        if (at == own_count)
            PUSH(arena, paths, extra[i]);
        else
            paths.items[at] = extra[i];
    }
    read_sources(&theory->g, paths.items, paths.count);
    FOR_EACH(line, theory->g.premises) {
        Premise premise = {.rest = line->text, .place = line->place};
        premise.kind = (PremiseKind)word_index(PREMISE_NAMES, take_word(&premise.rest));
        Text subject = take_word(&premise.rest);
        premise.subject = arena_format(arena, "%.*s", TEXT_ARG(subject));
        if (!text_strip(&premise.rest, "=>")) text_strip(&premise.rest, "= ");
        PUSH(arena, theory->premises, premise);
    }
    const Target *target = find_target(text_of(theory->name));
    theory->address_type = target ? int_type(target->platform->layout.pointer_bits) : TYPE_I64;
    if (target) {
        target->cpus->cpu_features(text_of(target->cpus->default_cpu), &theory->base_features);
        list_target_types(theory, target);
    } else {
        list_generic_types(theory);
    }
    return theory;
}

const Premise *find_premise(const Theory *theory, PremiseKind kind, Text subject) {
    const char *name = arena_format(theory->g.arena, "%.*s", TEXT_ARG(subject)).data;
    FOR_EACH(premise, theory->premises)
        if (premise->kind == kind && !fnmatch(premise->subject.data, name, FNM_EXTMATCH)) return premise;
    return NULL;
}
