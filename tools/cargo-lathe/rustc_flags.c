/* Each option of -C and -Z, and each kind of --emit, is read here, or is listed as harmless, or else is refused. */
#include "rustc_flags.h"
#include "support/file.h"

#include <unistd.h>

/* Options of -C that need none of LLVM's passes: they act before those or in the linker, or the bitcode carries them.
 * The wrapper overrides those of link-time optimization. */
static const char carried_options[] =
    "ar code-model collapse-macro-debuginfo control-flow-guard debug-assertions debuginfo default-linker-libraries "
    "dlltool dwarf-version embed-bitcode force-frame-pointers force-unwind-tables help inline-threshold jump-tables "
    "link-arg link-args link-dead-code link-self-contained linker-features linker-flavor linker-plugin-lto lto "
    "no-redzone no-stack-check overflow-checks panic prefer-dynamic relro-level "
    "rpath save-temps strip symbol-mangling-version target-cpu target-feature unsafe-allow-abi-mismatch";
/* Options of -C with which LLVM's whole optimizer runs in place of lathe's. */
static const char options_of_passes[] = "instrument-coverage passes profile-generate profile-use remark";
/* Options of -Z that cargo adds itself, or that only concern the front end. */
static const char harmless_unstable_options[] =
    "unstable-options force-unstable-if-unmarked allow-features binary-dep-depinfo checksum-hash-algorithm crate-attr "
    "embed-metadata macro-backtrace share-generics threads";
/* Kinds of --emit that hold no machine code. */
static const char harmless_outputs[] = "dep-info metadata mir llvm-ir llvm-bc thin-link-bitcode";

static void refuse_flag(Arena *arena, RustcFlags *flags, const char *flag, Text value) {
    flags->refusal = arena_format(arena, "rustc's flag '%s%.*s' is not supported", flag, TEXT_ARG(value)).data;
}

/* Takes the name from "NAME=VALUE". rustc reads '_' in it as '-'. */
static Text take_option_name(Arena *arena, Text *option) {
    Text name = arena_text(arena, text_split(option, '='));
    for (char *c = (char *)name.data; c < name.data + name.size; c++)
        if (*c == '_') *c = '-';
    return name;
}

static bool is_harmless(Text name, Text value) {
    /* Position-independent code serves each of these. */
    if (text_is(name, "relocation-model")) return is_word_of("static pic pie dynamic-no-pic default", value);
    /* The debug information stays in the objects, where debuggers look first. */
    if (text_is(name, "split-debuginfo")) return is_word_of("off unpacked", value);
    return is_word_of(carried_options, name);
}

static void read_codegen_option(Arena *arena, RustcFlags *flags, const char *option) {
    Text value = text_of(option);
    Text name = take_option_name(arena, &value);
    const char *string = value.size ? value.data : "";
    bool is_on = !is_word_of("off no n false", value);
    if (text_is(name, "opt-level"))
        flags->level = string;
    else if (text_is(name, "linker"))
        flags->linker = string;
    else if (text_is(name, "incremental"))
        flags->incremental = string;
    else if (text_is(name, "metadata"))
        flags->metadata = *flags->metadata ? flags->metadata : string; /* cargo's comes first, and is unique */
    else if (text_is(name, "extra-filename"))
        flags->extra_filename = string;
    else if (text_is(name, "codegen-units"))
        flags->states_units = true;
    else if (text_is(name, "no-vectorize-loops"))
        flags->keeps_loops_scalar = true;
    else if (text_is(name, "no-vectorize-slp"))
        flags->keeps_scalars_apart = true;
    else if (text_is(name, "no-prepopulate-passes"))
        flags->has_own_pipeline = true;
    else if (is_word_of(options_of_passes, name))
        flags->needs_passes |= is_on;
    else if (!is_harmless(name, value))
        refuse_flag(arena, flags, "-C ", text_of(option));
}

static void read_outputs(Arena *arena, RustcFlags *flags, Text list) {
    while (list.size) {
        Text output = text_split(&list, ',');
        Text path = output;
        Text kind = text_split(&path, '=');
        flags->links |= text_is(kind, "link");
        if (!text_is(output, "link") && !is_word_of(harmless_outputs, kind))
            refuse_flag(arena, flags, "--emit=", output);
    }
}

static void read_crate_types(RustcFlags *flags, Text list) {
    while (list.size) {
        Text type = text_split(&list, ',');
        flags->makes_rlib |= is_word_of("lib rlib", type);
        flags->makes_staticlib |= text_is(type, "staticlib");
    }
}

/* "@FILE" stands for the file's lines. Cargo uses one for a command that is too long. */
static Words expand_argument_files(Arena *arena, Words command) {
    Words words = {0};
    FOR_EACH(word, command) {
        const char *path = after_prefix(*word, "@");
        if (!path || access(path, R_OK) != 0) {
            PUSH(arena, words, *word);
            continue;
        }
        for (Text rest = read_file(arena, path).contents; rest.size;) {
            Text line = text_take_line(&rest);
            PUSH(arena, words, arena_format(arena, "%.*s", TEXT_ARG(line)).data);
        }
    }
    return words;
}

static void read_unstable_option(Arena *arena, RustcFlags *flags, const char *option) {
    Text rest = text_of(option);
    Text name = take_option_name(arena, &rest);
    if (!is_word_of(harmless_unstable_options, name)) refuse_flag(arena, flags, "-Z ", text_of(option));
}

static void read_flag_with_value(Arena *arena, RustcFlags *flags, Text flag, const char *value) {
    if (is_word_of("-C --codegen", flag)) read_codegen_option(arena, flags, value);
    if (text_is(flag, "-Z")) read_unstable_option(arena, flags, value);
    if (text_is(flag, "--emit")) read_outputs(arena, flags, text_of(value));
    if (text_is(flag, "--crate-type")) read_crate_types(flags, text_of(value));
    if (text_is(flag, "--crate-name")) flags->crate = value;
    if (text_is(flag, "--out-dir")) flags->output_folder = value;
    if (text_is(flag, "-L") && !*flags->dependency_folder && after_prefix(value, "dependency="))
        flags->dependency_folder = after_prefix(value, "dependency=");
    /* A library would not be where the wrapper looks for it. */
    if (text_is(flag, "-o") && flags->links) refuse_flag(arena, flags, "-o ", text_of(value));
}

RustcFlags read_rustc_flags(Arena *arena, Words command) {
    static const char flags_with_values[] = "-C --codegen -Z -L -o --crate-name --crate-type --out-dir --emit";
    RustcFlags flags = {.crate = "",
                        .output_folder = "",
                        .dependency_folder = "",
                        .extra_filename = "",
                        .metadata = "",
                        .incremental = "",
                        .linker = "cc",
                        .level = "0"};
    Words words = expand_argument_files(arena, command);
    for (uint32_t at = 1; at < words.count; at++) {
        const char *word = words.items[at];
        if (word[0] != '-' || !word[1]) continue;
        /* A value is joined to a short flag, follows '=' after a long one, or is the next word. */
        bool is_long = word[1] == '-';
        Text flag = {word, is_long ? strcspn(word, "=") : 2};
        if (is_word(word, "-O")) flags.level = "3";
        flags.tests |= is_word(word, "--test");
        if (!is_word_of(flags_with_values, flag)) continue;
        const char *value = word + flag.size;
        if (*value && is_long) {
            value++;
        } else if (!*value && at + 1 < words.count) {
            at++;
            value = words.items[at];
        }
        read_flag_with_value(arena, &flags, flag, value);
    }
    return flags;
}
