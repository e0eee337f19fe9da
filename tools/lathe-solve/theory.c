#include "driver/targets.h"
#include "machine/target.h"
#include "proof.h"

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
    for (int i = 0; i < (int)COUNT_OF(sets); i++)
        if (!strcmp(sets[i].name, name) ||
            (find_target(text_of(name)) && find_target(text_of(name)) == find_target(text_of(sets[i].name))))
            return i;
    return -1;
}

int theory_of_file(const char *path) {
    char *whole = realpath(path, NULL);
    struct stat folder, own;
    int found = -1;
    if (whole) *strrchr(whole, '/') = 0;
    for (int i = 0; whole && i < (int)COUNT_OF(sets); i++)
        if (!stat(whole, &own) && !stat(sets[i].folder, &folder) && own.st_dev == folder.st_dev &&
            own.st_ino == folder.st_ino)
            found = i;
    free(whole);
    return found;
}

/* Rules for any target are tried on scalars, and on two lanes of a few. The combiner sees only what registers hold. */
static void list_types(Theory *theory, const Target *target) {
    static const char *const scalars = "i1 i8 i16 i32 i64 f16 bf16 f32 f64 f80 f128";
    const char *illegal = strcmp(theory->name, "legalize") ? "" : "i3 i13 i128 i1x2";
    Text names = target ? text_of(scalars) : arena_format(theory->g.arena, "%s i8x2 i16x2 f16x2 %s", scalars, illegal);
    while (text_trim(names).size) {
        Type element = named_type(&theory->g, take_word(&names));
        for (unsigned width = 0;
             width <= (target && element != TYPE_I1 && type_bits(element) <= 64 ? REGISTER_BITS : 0);
             width = MAX(2 * width, 32)) {
            if (width && width < type_bits(element)) continue;
            Type type = width ? vector_of(element, width / type_bits(element)) : element;
            if (!target || target->registers->class_of(type, ~(FeatureSet)0))
                PUSH(theory->g.arena, theory->types, type);
        }
    }
}

Theory *load_theory(Arena *arena, unsigned index, const char *const *extra, unsigned extra_count) {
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
    if (target) target->cpus->cpu_features(text_of(target->cpus->default_cpu), &theory->base_features);
    list_types(theory, target);
    return theory;
}

const Premise *find_premise(const Theory *theory, PremiseKind kind, Text subject) {
    const char *name = arena_format(theory->g.arena, "%.*s", TEXT_ARG(subject)).data;
    FOR_EACH(premise, theory->premises)
        if (premise->kind == kind && !fnmatch(premise->subject.data, name, FNM_EXTMATCH)) return premise;
    return NULL;
}
