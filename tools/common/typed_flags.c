#include "typed_flags.h"
#include "wrapper.h"

/* What the user typed, where the driver hands it to cc1 under another name. A value that follows stays as it is. */
static const struct {
    const char *of_cc1, *typed;
} renamed_flags[] = {
    {"--compress-debug-sections=", "-gz="},
    {"-exception-model=sjlj", "-fsjlj-exceptions"},
    {"-exception-model=seh", "-fseh-exceptions"},
    {"-target-abi ", "-mabi="},
    {"-msave-temp-labels", "-Wa,-L"},
    {"--crel", "-Wa,--crel"},
    {"--gsframe", "-Wa,--gsframe"},
    {"-mrelax-relocations=", "-Wa,-mrelax-relocations="},
    {"-mllvm -x86-align-branch", "-malign-branch"},
    {"-mllvm -x86-pad-max-prefix-size=", "-mpad-max-prefix-size="},
};

const char *name_as_typed(Arena *arena, const char *name) {
    for (size_t i = 0; i < COUNT_OF(renamed_flags); i++) {
        const char *value = after_prefix(name, renamed_flags[i].of_cc1);
        if (value) return arena_format(arena, "%s%s", renamed_flags[i].typed, value).data;
    }
    return name;
}

/* What a flag of the driver's leaves in the IR, as lathe's errors name it. */
static const struct {
    const char *trace, *flag;
} traces[] = {
    {"\"split-stack\"", "-fsplit-stack"},
    {"'safestack'", "-fsanitize=safe-stack"},
    {"KCFI", "-fsanitize=kcfi"},
    {"'kcfi-arity'", "-fsanitize-kcfi-arity"},
    {"'shadowcallstack'", "-fsanitize=shadow-call-stack"},
    {"'+tagged-globals'", "-fsanitize=hwaddress"},
    {"'sanitize_memtag'", "-fsanitize=memtag"},
    {"'+reserve-x", "-ffixed-xN"},
    {"'override-stack-alignment'", "-mstack-alignment"},
    {"a partition is", "-fsymbol-partition"},
};

const char *flag_behind(const char *reason) {
    for (size_t i = 0; i < COUNT_OF(traces); i++)
        if (strstr(reason, traces[i].trace)) return traces[i].flag;
    return NULL;
}
