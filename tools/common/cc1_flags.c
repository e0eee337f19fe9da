/* Looks each of a command's flags up in cc1_flags.def, and does what its row says. */
#include "cc1_flags.h"
#include "api/context.h"
#include "driver/targets.h"
#include "machine/target.h"

#include <elf.h>

typedef enum Treatment {
    IS_UNKNOWN,
    IS_REFUSED,
    IS_HARMLESS,
    SETS_LEVEL,
    SETS_TRIPLE,
    SETS_LANGUAGE,
    SETS_CPU,
    ADDS_FEATURE,
    SETS_CODE_MODEL,
    SETS_RELOCATION,
    SETS_FUNCTION_SECTIONS,
    SETS_DATA_SECTIONS,
    SETS_TRAP_UNREACHABLE,
    SETS_SMALL_DATA,
} Treatment;

static const struct {
    Treatment treatment;
    const char *spellings;
} rows[] = {
#define ROW(treatment, spellings) {treatment, spellings},
#include "cc1_flags.def"
#undef ROW
};

/* The treatment of each spelling, by its name without the mark. */
typedef struct Table {
    Map whole, joined, separate;
} Table;

typedef struct Flag {
    Treatment treatment;
    const char *name; /* for messages */
    const char *value;
    unsigned word_count;
} Flag;

/* What only counts once all flags are known. */
typedef struct Settings {
    const char *triple, *cpu;
    bool reads_ir;
} Settings;

static Table index_rows(Arena *arena) {
    Table table = {0};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        for (Text rest = text_of(rows[i].spellings); rest.size;) {
            Text name = text_split(&rest, ' ');
            char mark = name.data[name.size - 1];
            Map *map = mark == '*' ? &table.joined : mark == ':' ? &table.separate : &table.whole;
            if (map != &table.whole) name.size--;
            *map_slot(arena, map, name) = rows[i].treatment;
        }
    }
    return table;
}

/* As in clang, the longest spelling wins. It must have at least `shortest` characters. */
static Flag match_word(const Table *table, const char *word, size_t shortest) {
    enum { LONGEST_SPELLING = 100 };
    size_t size = strlen(word);
    Flag flag = {map_get(&table->whole, text_of(word)), word, word + size, 1};
    for (size = MIN(size, LONGEST_SPELLING); flag.treatment == IS_UNKNOWN && size >= shortest; size--) {
        flag.treatment = map_get(&table->joined, (Text){word, size});
        flag.value = word + size;
    }
    return flag;
}

/* `next` is null after the last word. */
static Flag read_flag(Arena *arena, const Table *table, const char *word, const char *next) {
    if (word[0] != '-' || !word[1]) return (Flag){IS_HARMLESS, word, "", 1}; /* an input */
    /* This flag alone has both a joined value and a separate one. */
    if (text_starts_with(text_of(word), "-plugin-arg-")) return (Flag){IS_HARMLESS, word, "", 2};
    Treatment treatment = map_get(&table->separate, text_of(word));
    if (treatment == IS_UNKNOWN || !next) return match_word(table, word, 1);

    /* LLVM's own options take one dash or two. */
    bool is_for_llvm = !strcmp(word, "-mllvm");
    const char *value = is_for_llvm && text_starts_with(text_of(next), "--") ? next + 1 : next;
    Flag flag = match_word(table, arena_format(arena, "%s=%s", word, value).data, strlen(word) + 1);
    if (flag.treatment == IS_UNKNOWN) flag = (Flag){.treatment = treatment, .value = next};
    flag.name = is_for_llvm ? next : arena_format(arena, "%s %s", word, next).data;
    flag.word_count = 2;
    return flag;
}

/* False where the flag, or its value, is beyond lathe. */
static bool apply_flag(LatheContext *context, Flag flag, Settings *settings) {
    switch (flag.treatment) {
    case IS_UNKNOWN:
    case IS_REFUSED: return false;
    case IS_HARMLESS: break;
    case SETS_TRIPLE: settings->triple = flag.value; break;
    case SETS_CPU: settings->cpu = flag.value; break;
    case SETS_LANGUAGE: settings->reads_ir = !strcmp(flag.value, "ir"); break;
    case SETS_LEVEL: return lathe_set_option(context, "O", strcmp(flag.value, "0") != 0 ? "2" : "0");
    case ADDS_FEATURE: return lathe_set_option(context, "mattr", flag.value);
    case SETS_CODE_MODEL: return lathe_set_option(context, "code-model", flag.value);
    case SETS_RELOCATION: return lathe_set_option(context, "relocation-model", flag.value);
    case SETS_FUNCTION_SECTIONS: return lathe_set_option(context, "function-sections", NULL);
    case SETS_DATA_SECTIONS: return lathe_set_option(context, "data-sections", NULL);
    case SETS_TRAP_UNREACHABLE: return lathe_set_option(context, "trap-unreachable", NULL);
    case SETS_SMALL_DATA: return lathe_set_option(context, "hexagon-small-data-threshold", flag.value);
    }
    return true;
}

/* What the user wrote, where the driver hands it to cc1 under another name. */
static const struct {
    const char *part, *written;
} renamed_flags[] = {
    {"-split-dwarf-", "-gsplit-dwarf"},       {"-stack-usage-file", "-fstack-usage"},
    {"-compress-debug-sections", "-gz"},      {"-exception-model=sjlj", "-fsjlj-exceptions"},
    {"-x86-asm-syntax=intel", "-masm=intel"},
};

static _Noreturn void refuse_flag(Trap *trap, Flag flag) {
    for (size_t i = 0; i < COUNT_OF(renamed_flags); i++)
        if (strstr(flag.name, renamed_flags[i].part))
            fail(trap, "the flag '%s' is not supported (cc1 has it as '%s')", renamed_flags[i].written, flag.name);
    if (flag.treatment == SETS_CODE_MODEL) fail(trap, "the %s code model is not supported", flag.value);
    if (flag.treatment == IS_UNKNOWN) fail(trap, "clang's flag '%s' is not known, and so not supported", flag.name);
    fail(trap, "the code generator's flag '%s' is not supported", flag.name);
}

/* Clang lists all of the CPU's features on each function of a source, so lathe need not know that CPU. A file of IR may
 * have functions that list none. For those it must, unless the driver lists the features too, as it does on AArch64. */
static bool needs_cpu(const Settings *settings) {
    if (!settings->cpu) return false;
    Text triple = text_of(settings->triple);
    const Target *target = find_target(text_split(&triple, '-'));
    if (!target) return false;
    FeatureSet features = 0;
    if (target->cpus->cpu_features(text_of(settings->cpu), &features)) return true;
    return settings->reads_ir && target->platform->relocations->machine != EM_AARCH64;
}

static void apply_words(LatheContext *context, const char *source, const char *const *words, size_t count) {
    Arena *arena = &context->work;
    Table table = index_rows(arena);
    Settings settings = {0};
    for (size_t at = 0; at < count;) {
        Flag flag = read_flag(arena, &table, words[at], at + 1 < count ? words[at + 1] : NULL);
        if (!apply_flag(context, flag, &settings)) {
            arm(context, source); /* a refused option has cleared the name */
            refuse_flag(&context->trap, flag);
        }
        at += flag.word_count;
    }
    if (needs_cpu(&settings) && !lathe_set_option(context, "mcpu", settings.cpu)) fail(&context->trap, "out of memory");
}

bool apply_cc1_flags(LatheContext *context, const char *source, const char *const *words, size_t count) {
    if (!context || !lathe_set_option(context, "O", "0")) return false;
    context->options.features_are_defaults = true;
    context->options.leaves_diagnostics = true;
    if (setjmp(*arm(context, source))) return false;
    apply_words(context, source, words, count);
    return true;
}
