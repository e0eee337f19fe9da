/* "cargo lathe": starts cargo with folders and wrappers of lathe's. They are given as flags, which rank above all of
 * the user's configuration and reach no other program. What they displace is looked up first, for the wrappers to run.
 */
#include "config.h"
#include "roles.h"
#include "support/file.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_ALIASES = 32 };

/* Cargo's own commands that work in its target folder. An external one would not get the flags. */
static const char known_commands[] = "build run test bench check doc rustc rustdoc install clean";
/* Those of their long flags whose value may be the next word. */
static const char flags_with_values[] =
    "--package --exclude --bin --example --test --bench --features --jobs --profile --target --target-dir "
    "--manifest-path --lockfile-path --artifact-dir --message-format --color --config --crate-type --print "
    "--path --root --version --git --branch --tag --rev --registry --index";

typedef struct Request {
    const char *command;                  /* null where there is none */
    Words configs;                        /* the values of --config */
    const char *target_folder, *manifest; /* each may be null */
    const char *package_folder;           /* of "install --path", or null */
    Words rest;                           /* all but the command, --config and --target-dir */
} Request;

static bool wants_value(const char *word) {
    if (word[0] != '-') return false;
    /* Short flags may share a word, as in "-qp NAME". */
    const char *last = word + 1 + strspn(word + 1, "qrv");
    bool is_short = strlen(last) == 1 && strchr("pFjZ", *last);
    return is_short || is_word_of(flags_with_values, text_of(word));
}

/* Leaves alone what is meant for another program: all after "--", and after the first operand of "run". */
static Request parse_request(Arena *arena, Words words) {
    Request request = {0};
    uint32_t at = 0;
    while (at < words.count && !is_word(words.items[at], "--")) {
        const char *word = words.items[at];
        if (word[0] != '-' && !request.command) {
            request.command = word;
            at++;
            continue;
        }
        if (word[0] != '-' && is_word(request.command, "run")) break;
        Text after_equals = text_of(word);
        Text flag = text_split(&after_equals, '=');
        bool takes_next = wants_value(word) && at + 1 < words.count && words.items[at + 1][0] != '-';
        const char *value = takes_next ? words.items[at + 1] : after_equals.size ? after_equals.data : NULL;
        if (text_is(flag, "--manifest-path")) request.manifest = value;
        if (text_is(flag, "--path")) request.package_folder = value;
        if (value && text_is(flag, "--config")) {
            PUSH(arena, request.configs, value);
        } else if (value && text_is(flag, "--target-dir")) {
            request.target_folder = value;
        } else {
            PUSH(arena, request.rest, word);
            if (takes_next) PUSH(arena, request.rest, value);
        }
        at += takes_next ? 2 : 1;
    }
    for (; at < words.count; at++) PUSH(arena, request.rest, words.items[at]);
    return request;
}

static Words meaning_of_alias(const Config *config, const char *name) {
    Arena *arena = config->arena;
    Settings settings = find_settings(config, arena_format(arena, "alias.%s", name).data);
    Words meaning = {0};
    FOR_EACH(setting, settings) {
        if (setting->value.is_item) {
            PUSH(arena, meaning, setting->value.text);
            continue;
        }
        for (const char *rest = setting->value.text; *rest;) {
            size_t size = strcspn(rest, " \t\r\n");
            if (size) PUSH(arena, meaning, arena_format(arena, "%.*s", (int)size, rest).data);
            rest += MAX(size, 1);
        }
    }
    static const char *const shortened[] = {"build", "check", "doc", "run", "test"};
    for (size_t i = 0; i < COUNT_OF(shortened) && !meaning.count; i++)
        if (name[0] == shortened[i][0] && !name[1]) PUSH(arena, meaning, shortened[i]);
    return meaning;
}

/* An alias may hold flags that matter here, so it is not left to cargo. */
static Request expand_aliases(Arena *arena, Words words) {
    Config config = read_config(arena, ".", (Words){0});
    for (unsigned expanded = 0;; expanded++) {
        Request request = parse_request(arena, words);
        if (!request.command || is_word_of(known_commands, text_of(request.command))) return request;
        Words meaning = meaning_of_alias(&config, request.command);
        if (!meaning.count)
            fail(arena->trap, "the command '%s' is not supported; cargo lathe runs: %s", request.command,
                 known_commands);
        if (expanded == MOST_ALIASES) fail(arena->trap, "the alias '%s' leads to itself", request.command);
        Words longer = {0};
        FOR_EACH(word, words) {
            if (*word == request.command)
                append_words(arena, &longer, meaning);
            else
                PUSH(arena, longer, *word);
        }
        words = longer;
    }
}

static void add_flag(Arena *arena, Words *command, const char *flag, const char *value) {
    PUSH(arena, *command, flag);
    PUSH(arena, *command, value);
}

static void add_setting(Arena *arena, Words *command, const char *key, const char *value) {
    add_flag(arena, command, "--config", arena_format(arena, "%s=%s", key, quote_toml(arena, value)).data);
}

static Words start_command(Arena *arena, const char *name, const Request *request) {
    Words command = {0};
    add_flag(arena, &command, variable_or("CARGO", "cargo"), name);
    FOR_EACH(config, request->configs) add_flag(arena, &command, "--config", *config);
    return command;
}

/* The JSON that describes the workspace. Exits where cargo has reported an error. */
static const char *describe_workspace(Arena *arena, const Request *request) {
    Words command = start_command(arena, "metadata", request);
    add_flag(arena, &command, "--no-deps", "--format-version=1");
    const char *manifest = request->manifest;
    if (request->package_folder) manifest = arena_format(arena, "%s/Cargo.toml", request->package_folder).data;
    if (manifest) add_flag(arena, &command, "--manifest-path", manifest);
    const char *folder = make_temporary_folder(arena);
    const char *listing = arena_format(arena, "%s/metadata", folder).data;
    int status = run_program(arena, command, (Surroundings){.output = listing});
    const char *description = read_file(arena, listing).contents.data;
    remove_folder(folder);
    if (status) exit(status);
    return description;
}

/* The packages' own metadata comes before "workspace_members", and may have any keys. */
static const char *described_folder(Arena *arena, const char *description, const char *key) {
    const char *members = strstr(description, "],\"workspace_members\":[");
    Text label = arena_format(arena, "\"%s\":", key);
    const char *found = members ? strstr(members, label.data) : NULL;
    return found ? unquote_toml(arena, text_of(found + label.size)) : NULL;
}

static const char *own_folder(Arena *arena, const char *cargos) {
    return arena_format(arena, "%s/lathe", absolute_path(arena, cargos)).data;
}

/* A variable would rank above the key, so it is taken from cargo, and given back to the programs that cargo starts. */
static void displace(Arena *arena, Words *command, const char *variable, const char *key, const char *program) {
    const char *value = getenv(variable);
    if (value) add_setting(arena, command, arena_format(arena, "env.%s", variable).data, value);
    unsetenv(variable);
    add_setting(arena, command, key, program);
}

static Setup find_users_programs(const Config *config) {
    Setup setup = {.wrapper = find_program(config, "RUSTC_WRAPPER", "build.rustc-wrapper"),
                   .rustdoc = find_program(config, "RUSTDOC", "build.rustdoc")};
    /* Within a build script, these name the links of the outer build. */
    if (ends_with(setup.wrapper, "/" RUSTC_NAME)) setup.wrapper = read_setup(config->arena, setup.wrapper).wrapper;
    if (ends_with(setup.rustdoc, "/" RUSTDOC_NAME)) setup.rustdoc = read_setup(config->arena, setup.rustdoc).rustdoc;
    return setup;
}

int act_as_subcommand(Arena *arena, Words words) {
    words = words_after(words, words.count > 1 && is_word(words.items[1], "lathe") ? 2 : 1);
    Request request = expand_aliases(arena, words);
    if (!request.command) {
        puts("usage: cargo lathe build|run|test|bench [cargo's flags]\n\nRuns that command of cargo with lathe as "
             "rustc's back end. The results are in target/lathe.");
        return !words.count || !is_word_of("-h --help", text_of(words.items[0]));
    }
    const char *description = describe_workspace(arena, &request);
    Config config =
        read_config(arena, is_word(request.command, "install") ? request.package_folder : ".", request.configs);
    Words command = start_command(arena, request.command, &request);

    const char *cargos_target = request.target_folder;
    if (!cargos_target) cargos_target = described_folder(arena, description, "target_directory");
    if (!cargos_target) fail(arena->trap, "'cargo metadata' names no target directory");
    const char *target = own_folder(arena, cargos_target);
    add_flag(arena, &command, "--target-dir", target);

    Setup setup = find_users_programs(&config);
    setup.build_folder = target;
    const char *cargos_build = described_folder(arena, description, "build_directory");

    if (cargos_build && find_settings(&config, "build.build-dir").count) {
        setup.build_folder = own_folder(arena, cargos_build);
        add_setting(arena, &command, "build.build-dir", setup.build_folder);
    }

    const char *links = make_links(arena, target, &setup);
    displace(arena, &command, "RUSTC_WRAPPER", "build.rustc-wrapper",
             arena_format(arena, "%s/" RUSTC_NAME, links).data);
    displace(arena, &command, "RUSTDOC", "build.rustdoc", arena_format(arena, "%s/" RUSTDOC_NAME, links).data);
    append_words(arena, &command, request.rest);
    become_program(arena, command);
}
