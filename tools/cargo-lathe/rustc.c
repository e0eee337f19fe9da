/* The wrappers around rustc and rustdoc. Each adds flags to cargo's command, and runs it with the user's own wrapper or
 * rustdoc. Cargo also names them to build scripts, so a command for some other build's folder is run as it is. */
#include "objects.h"
#include "roles.h"
#include "rustc_flags.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static bool is_within(const char *path, const char *folder) {
    if (!*folder) return true;
    char real_path[PATH_MAX];
    char real_folder[PATH_MAX];
    if (!realpath(path, real_path) || !realpath(folder, real_folder)) return after_prefix(path, folder);
    const char *rest = after_prefix(real_path, real_folder);
    return rest && (!*rest || *rest == '/');
}

/* Reports the refusal, and with the fallback leaves the crate to LLVM. */
static int refuse_crate(Arena *arena, Words command, const RustcFlags *flags) {
    if (!report_refusal(arena_format(arena, "%s: error: %s", flags->crate, flags->refusal).data)) return 1;
    become_program(arena, command);
}

static bool optimizes(const RustcFlags *flags) { return !is_word(flags->level, "0"); }

static bool uses_llvm_passes(const RustcFlags *flags) {
    return flags->needs_passes || flags->has_own_pipeline || wants_llvm_optimizer();
}

/* Each level vectorizes and unrolls as it does in rustc. */
static const char *options_for(Arena *arena, const RustcFlags *flags) {
    if (!optimizes(flags) || uses_llvm_passes(flags)) return "";
    Text level = text_of(flags->level);
    bool vectorizes_loops = is_word_of("2 3", level) && !flags->keeps_loops_scalar;
    bool packs_scalars = text_is(level, "3") && !flags->keeps_scalars_apart;
    bool unrolls = !is_word_of("s z", level);
    Text options = arena_format(arena, OPTIMIZE_OPTION ",vectorize-loops=%d,vectorize-slp=%d,unroll-loops=%d",
                                vectorizes_loops, packs_scalars, unrolls);
    return options.data;
}

static Converter converter_for(Arena *arena, const RustcFlags *flags) {
    Converter converter = {.arena = arena,
                           .crate = flags->crate,
                           .level = optimizes(flags) ? "2" : "0",
                           .options = options_for(arena, flags)};
    if (*flags->incremental && *flags->metadata)
        converter.cache = arena_format(arena, "%s/lathe/%s-%s", flags->incremental, flags->crate, flags->metadata).data;
    return converter;
}

/* Passes a flag through rustc to this program's role as the linker. */
static void tell_linker(Arena *arena, Words *command, const char *flag, const char *value) {
    if (value && *value) PUSH(arena, *command, arena_format(arena, "-Clink-arg=%s%s", flag, value).data);
}

/* By itself, rustc would run only the passes that come before link-time optimization, and those do not vectorize. */
static void choose_passes(Arena *arena, Words *command, const RustcFlags *flags) {
    if (flags->has_own_pipeline || (uses_llvm_passes(flags) && !optimizes(flags))) return;
    PUSH(arena, *command, "-Cno-prepopulate-passes");
    if (uses_llvm_passes(flags)) PUSH(arena, *command, arena_format(arena, "-Cpasses=default<O%s>", flags->level).data);
}

/* rustc splits a crate so that LLVM can work on several threads, and then inlines between the parts. Lathe has threads
 * within a module, and does best with the whole crate. An incremental build still needs small parts. */
static void choose_units(Arena *arena, Words *command, const RustcFlags *flags) {
    if (!*flags->incremental && !flags->states_units) PUSH(arena, *command, "-Ccodegen-units=1");
    PUSH(arena, *command, "-Clto=off");
}

/* Has rustc leave bitcode, and link through this program. `link` is the one through which this program was started. */
static void ask_for_bitcode(const Converter *converter, Words *command, const char *link, const RustcFlags *flags) {
    Arena *arena = converter->arena;
    choose_passes(arena, command, flags);
    choose_units(arena, command, flags);
    PUSH(arena, *command, "-Clinker-plugin-lto");
    PUSH(arena, *command, arena_format(arena, "-Clinker=%s", make_linker_link(arena, link, flags->linker)).data);
    tell_linker(arena, command, CRATE_FLAG, converter->crate);
    tell_linker(arena, command, LEVEL_FLAG, converter->level);
    tell_linker(arena, command, OPTIONS_FLAG, converter->options);
    tell_linker(arena, command, CACHE_FLAG, converter->cache);
    tell_linker(arena, command, LINKER_FLAG, flags->linker);
}

/* A library that still holds bitcode or LLVM's code is removed, so that no later build takes it. */
static bool convert_library(Converter *converter, const RustcFlags *flags, const char *extension) {
    Arena *arena = converter->arena;
    const char *stem = arena_format(arena, "%s%s.", flags->crate, flags->extra_filename).data;
    const char *path = arena_format(arena, "%s/lib%s%s", flags->output_folder, stem, extension).data;
    if (convert_archive(converter, path, stem)) return true;
    unlink(path);
    return false;
}

/* Cargo builds again whatever a compiler of another version made. So a line more in the version keeps it from taking
 * LLVM's code for lathe's, be that from a plain build in the same folder or from the fallback. */
static int print_version(Arena *arena, Words command) {
    int status = run_program(arena, command, (Surroundings){0});
    if (status) return status;
    printf("back end: lathe %s%s\n", lathe_version(), may_fall_back() ? ", or else LLVM" : "");
    printf("optimizer: %s\n", wants_llvm_optimizer() ? "LLVM" : "lathe");
    return 0;
}

int act_as_rustc(Arena *arena, Words words) {
    Setup setup = read_setup(arena, words.items[0]);
    Words command = {0};
    if (*setup.wrapper) PUSH(arena, command, setup.wrapper);
    append_words(arena, &command, words_after(words, 1));
    if (is_word(LAST(command), "-vV")) return print_version(arena, command);
    RustcFlags flags = read_rustc_flags(arena, command);
    if (!flags.links || !is_within(flags.output_folder, setup.build_folder)) become_program(arena, command);
    if (flags.refusal) return refuse_crate(arena, command, &flags);

    prctl(PR_SET_PDEATHSIG, SIGTERM); /* cargo passes no signal on to its children */
    Converter converter = converter_for(arena, &flags);
    ask_for_bitcode(&converter, &command, words.items[0], &flags);
    int status = run_program(arena, command, (Surroundings){0});
    if (status || flags.tests) return status;
    if (flags.makes_rlib && !convert_library(&converter, &flags, "rlib")) return 1;
    if (flags.makes_staticlib && !convert_library(&converter, &flags, "a")) return 1;
    if (converter.used.count) prune_cache(&converter);
    return 0;
}

/* rustdoc compiles the examples in documentation itself, and passes its -C flags on to rustc. */
int act_as_rustdoc(Arena *arena, Words words) {
    Setup setup = read_setup(arena, words.items[0]);
    Words command = {0};
    PUSH(arena, command, *setup.rustdoc ? setup.rustdoc : "rustdoc");
    append_words(arena, &command, words_after(words, 1));
    RustcFlags flags = read_rustc_flags(arena, command);
    if (!flags.tests || !is_within(flags.dependency_folder, setup.build_folder)) become_program(arena, command);
    if (flags.refusal) return refuse_crate(arena, command, &flags);

    prctl(PR_SET_PDEATHSIG, SIGTERM);
    Converter converter = converter_for(arena, &flags);
    converter.cache = NULL;
    ask_for_bitcode(&converter, &command, words.items[0], &flags);
    return run_program(arena, command, (Surroundings){0});
}
