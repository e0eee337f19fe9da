/* Looks each of a command's flags up in cc1_flags.def, and does what its row says. */
#include "cc1_flags.h"
#include "api/context.h"
#include "driver/targets.h"
#include "driver_flags.h"
#include "machine/target.h"
#include "settings/settings.h"
#include "typed_flags.h"

#include <assert.h>
#include <elf.h>

typedef enum Treatment {
    IS_UNKNOWN,
    IS_REFUSED,
    IS_HARMLESS,
    SUITS_ONLY_WINDOWS, /* these two are harmless where they say, and else refused; the triple stands before them */
    SUITS_ALL_BUT_WINDOWS,
    NEEDS_PASSES,
    SETS_OPTION,
    SETS_LEVEL,
    SETS_UNROLLING,
    SETS_TRIPLE,
    SETS_LANGUAGE,
    SETS_CPU,
    ADDS_SANITIZERS,
    ADDS_PASS_PLUGIN,
    ADDS_INCLUDE_FOLDER,
    ADDS_LATER_INCLUDE_FOLDER,
    HIDES_ASSEMBLER_WARNINGS,
    FAILS_ON_ASSEMBLER_WARNINGS,
} Treatment;

typedef struct Row {
    Treatment treatment;
    const char *spellings;
    const char *option, *value; /* for SETS_OPTION */
} Row;

enum { NO_ROW, INPUT_ROW };

static const Row rows[] = {
    [NO_ROW] = {.treatment = IS_UNKNOWN},
    [INPUT_ROW] = {.treatment = IS_HARMLESS},
#define ITS_VALUE NULL
#define ROW(treatment, spellings) {treatment, spellings, NULL, NULL},
#define OPTION(name, value, spellings) {SETS_OPTION, spellings, name, value},
#include "cc1_flags.def"
#undef OPTION
#undef ROW
};

/* The row of each spelling, by its name without the mark at its end. */
typedef struct Table {
    Map whole;    /* -name */
    Map joined;   /* -name* */
    Map separate; /* -name: */
} Table;

typedef struct Flag {
    uint32_t row;
    const char *name; /* for messages */
    const char *value;
    unsigned word_count; /* 2 with a separate value, else 1 */
} Flag;

/* What only counts once all flags are known. */
typedef struct Settings {
    const char *triple, *cpu;
    const char *level;     /* what follows -O */
    const char *unrolling; /* the last of -funroll-loops and -fno-unroll-loops, or null */
    bool reads_ir, needs_passes;
    Words later_include_folders; /* are searched after all those of -I */
} Settings;

static Table index_rows(Arena *arena) {
    Table table = {0};
    for (uint32_t i = 0; i < COUNT_OF(rows); i++) {
        for (Text rest = text_of(rows[i].spellings); rest.size;) {
            Text name = text_split(&rest, ' ');
            assert(name.size > 1); /* spellings have one space between them */
            Text unmarked = {name.data, name.size - 1};
            switch (name.data[name.size - 1]) {
            case '*': *map_slot(arena, &table.joined, unmarked) = i; break;
            case ':': *map_slot(arena, &table.separate, unmarked) = i; break;
            default: *map_slot(arena, &table.whole, name) = i;
            }
        }
    }
    return table;
}

/* As in clang, the longest spelling wins. It must have at least `shortest` characters. */
static Flag match_word(const Table *table, const char *word, size_t shortest) {
    enum { LONGEST_SPELLING = 100 };
    assert(shortest > 0);
    Flag flag = {.row = map_get(&table->whole, text_of(word)), .name = word, .value = "", .word_count = 1};
    for (size_t size = MIN(strlen(word), LONGEST_SPELLING); size >= shortest; size--) {
        if (flag.row != NO_ROW) break;
        flag.row = map_get(&table->joined, (Text){word, size});
        flag.value = word + size;
    }
    return flag;
}

/* Reads the flag that starts at `word`. `next` is the word after it, or null. */
static Flag read_flag(Arena *arena, const Table *table, const char *word, const char *next) {
    if (word[0] != '-' || !word[1]) return (Flag){INPUT_ROW, word, "", 1};
    /* This flag alone has both a joined value and a separate one. */
    if (text_starts_with(text_of(word), "-plugin-arg-")) return (Flag){INPUT_ROW, word, "", 2};
    uint32_t row = map_get(&table->separate, text_of(word));
    if (row == NO_ROW || !next) return match_word(table, word, 1);

    /* A row may single out this value, as "-name=value". LLVM's own options take one dash or two. */
    bool is_for_llvm = !strcmp(word, "-mllvm");
    const char *value = is_for_llvm && text_starts_with(text_of(next), "--") ? next + 1 : next;
    Flag flag = match_word(table, arena_format(arena, "%s=%s", word, value).data, strlen(word) + 1);
    if (flag.row == NO_ROW) flag = (Flag){.row = row, .value = next};
    flag.name = arena_format(arena, "%s %s", word, next).data;
    flag.word_count = 2;
    return flag;
}

static void add_folder(LatheContext *context, Words *folders, const char *folder) {
    const char *copy = arena_format(&context->lasting, "%s", folder).data;
    PUSH(&context->lasting, *folders, copy);
}

/* False where the flag, or its value, is beyond lathe. */
static bool apply_flag(LatheContext *context, Flag flag, Settings *settings) {
    const Row *row = &rows[flag.row];
    switch (row->treatment) {
    case IS_UNKNOWN:
    case IS_REFUSED: return false;
    case IS_HARMLESS: break;
    case SUITS_ONLY_WINDOWS: return system_of(text_of(settings->triple));
    case SUITS_ALL_BUT_WINDOWS: return !system_of(text_of(settings->triple));
    case SETS_TRIPLE: settings->triple = flag.value; break;
    case SETS_CPU: settings->cpu = flag.value; break;
    case SETS_LANGUAGE: settings->reads_ir = !strcmp(flag.value, "ir"); break;
    case SETS_LEVEL: settings->level = flag.value; break;
    case SETS_UNROLLING: settings->unrolling = flag.name; break;
    case SETS_OPTION: return lathe_set_option(context, row->option, row->value ? row->value : flag.value);
    case NEEDS_PASSES: settings->needs_passes = true; break;
    case ADDS_SANITIZERS: settings->needs_passes = true; return !lists_cfi(flag.value);
    case ADDS_PASS_PLUGIN: settings->needs_passes |= !is_word(base_name(flag.value), PLUGIN_NAME); break;
    case ADDS_INCLUDE_FOLDER: add_folder(context, &context->assembler_settings.include_folders, flag.value); break;
    case ADDS_LATER_INCLUDE_FOLDER: add_folder(context, &settings->later_include_folders, flag.value); break;
    case HIDES_ASSEMBLER_WARNINGS: context->assembler_settings.hides_warnings = true; break;
    case FAILS_ON_ASSEMBLER_WARNINGS: context->assembler_settings.fails_on_warnings = true; break;
    }
    return true;
}

static _Noreturn void refuse_flag(Arena *arena, Flag flag) {
    Trap *trap = arena->trap;
    if (rows[flag.row].treatment == ADDS_SANITIZERS) fail(trap, "the flag '-fsanitize=cfi' " NEEDS_WHOLE_PROGRAM);
    if (flag.row == NO_ROW) fail(trap, "clang's flag '%s' is not known, and so not supported", flag.name);
    fail(trap, "the flag '%s' is not supported", name_as_typed(arena, flag.name));
}

/* Whether to set -mcpu, which refuses a CPU that lathe does not know. Such a CPU does no harm in a source, since clang
 * lists all of its features on each function. A file of IR may have functions that list none, and these do need the
 * CPU, unless the driver passes its features as flags too, as it does on AArch64. */
static bool needs_cpu(const Settings *settings) {
    if (!settings->cpu) return false;
    Text triple = text_of(settings->triple);
    const Target *target = find_target(text_split(&triple, '-'));
    if (!target) return false;
    FeatureSet features = 0;
    if (target->cpus->cpu_features(text_of(settings->cpu), &features)) return true;
    return settings->reads_ir && target->platform->relocations->machine != EM_AARCH64;
}

/* Unless a flag says otherwise, clang unrolls from -O2 on. A bare -O stands for -O1, as does -Og. */
static bool unrolls_loops(const Settings *settings) {
    if (settings->unrolling) return is_word(settings->unrolling, "-funroll-loops");
    return *settings->level && !is_word_of("0 1 g", text_of(settings->level));
}

static Cc1Verdict apply_words(LatheContext *context, const char *source, const char *const *words, size_t count) {
    Arena *arena = &context->work;
    Table table = index_rows(arena);
    Settings settings = {.level = "0"};
    set_option(&context->trap, context, "vectorize-loops", "false");
    set_option(&context->trap, context, "vectorize-slp", "false");
    for (size_t at = 0; at < count;) {
        Flag flag = read_flag(arena, &table, words[at], at + 1 < count ? words[at + 1] : NULL);
        if (!apply_flag(context, flag, &settings)) {
            arm(context, source); /* a refused option has cleared the name */
            refuse_flag(arena, flag);
        }
        at += flag.word_count;
    }
    FOR_EACH(folder, settings.later_include_folders)
        PUSH(&context->lasting, context->assembler_settings.include_folders, *folder);
    if (needs_cpu(&settings)) set_option(&context->trap, context, "mcpu", settings.cpu);
    bool optimizes = !is_word(settings.level, "0");
    set_option(&context->trap, context, "O", optimizes ? "2" : "0");
    set_option(&context->trap, context, "unroll-loops", unrolls_loops(&settings) ? "true" : "false");
    bool uses_llvm = !optimizes || settings.needs_passes || wants_llvm_optimizer();
    return uses_llvm ? CC1_WITH_LLVM_PASSES : CC1_WITHOUT_LLVM_PASSES;
}

Cc1Verdict apply_cc1_flags(LatheContext *context, const char *source, const char *const *words, size_t count) {
    if (!context) return CC1_REFUSED;
    context->options.features_are_defaults = true;
    context->options.leaves_diagnostics = true;
    if (setjmp(*arm(context, source))) return CC1_REFUSED;
    return apply_words(context, source, words, count);
}

const char *reason_for_llvm_passes(const LatheContext *context, bool is_compiled) {
    if (!is_compiled) return lathe_error(context);
    FOR_EACH(diagnostic, context->result.diagnostics)
        if (diagnostic->callee.size) return "a call remains that should have been optimized away";
    return NULL;
}
