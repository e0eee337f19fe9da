/* "cargo lathe": starts cargo with folders and wrappers of lathe's. They are given as flags, which rank above all of
 * the user's configuration and reach no other program. What they displace is looked up first, for the wrappers to run.
 * Only another program's command, which need not take those flags, gets variables in their place. */
#include "config.h"
#include "json.h"
#include "request.h"
#include "roles.h"
#include "support/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The folders that cargo would use. Lathe's are within them. */
typedef struct Folders {
    const char *target;
    const char *build; /* null unless the configuration has "build.build-dir" */
} Folders;

static void add_two_words(Arena *arena, Words *command, const char *first, const char *second) {
    PUSH(arena, *command, first);
    PUSH(arena, *command, second);
}

static void add_setting(Arena *arena, Words *command, const char *key, const char *value) {
    add_two_words(arena, command, "--config", arena_format(arena, "%s=%s", key, quote_toml(arena, value)).data);
}

static Words start_command(Arena *arena, const char *name, const Request *request) {
    Words command = {0};
    add_two_words(arena, &command, variable_or("CARGO", "cargo"), name);
    FOR_EACH(config, request->configs) add_two_words(arena, &command, "--config", *config);
    return command;
}

/* The JSON that describes the workspace, or nothing where cargo finds none. Cargo's own error is printed only for its
 * own commands: another program's may not need a workspace. */
static Text describe_workspace(Arena *arena, const Request *request) {
    Words command = start_command(arena, "metadata", request);
    add_two_words(arena, &command, "--no-deps", "--format-version=1");
    const char *manifest = request->manifest;
    if (request->package_folder) manifest = arena_format(arena, "%s/Cargo.toml", request->package_folder).data;
    if (manifest) add_two_words(arena, &command, "--manifest-path", manifest);
    const char *folder = make_temporary_folder(arena);
    Surroundings files = {.output = arena_format(arena, "%s/metadata", folder).data,
                          .errors = is_external(request) ? "/dev/null" : NULL};
    int status = run_program(arena, command, files);
    Text description = read_file(arena, files.output).contents;
    remove_folder(folder);
    if (status && !is_external(request)) exit(status);
    return status ? (Text){0} : description;
}

static Folders folders_of_workspace(const Config *config, const Request *request, Text description) {
    Arena *arena = config->arena;
    Folders folders = {.target = request->target_folder};
    if (!folders.target) folders.target = find_json_string(arena, description, "target_directory");
    if (!folders.target) fail(arena->trap, "'cargo metadata' names no target directory");
    if (find_settings(config, "build.build-dir").count)
        folders.build = find_json_string(arena, description, "build_directory");
    return folders;
}

/* For a package that is still to be fetched, the target folder that the user has named, or null. */
static const char *stated_target_folder(const Config *config, const Request *request) {
    if (request->target_folder) return request->target_folder;
    return variable_or("CARGO_TARGET_DIR", find_path(config, "build.target-dir"));
}

/* Cargo tags a folder that it makes, so that backups skip it. It does not tag one that it finds. */
static void make_tagged_folder(Arena *arena, const char *path) {
    if (access(path, F_OK) == 0) return;
    make_folders(arena, path);
    Text tag = TEXT("Signature: 8a477f597d28d172789f06886806bc55\n"
                    "# This folder is a cache of cargo's. See https://bford.info/cachedir/\n");
    write_file(arena, arena_format(arena, "%s/CACHEDIR.TAG", path).data, &tag, 1);
}

static const char *make_own_folder(Arena *arena, const char *cargos) {
    const char *parent = absolute_path(arena, cargos);
    const char *own = arena_format(arena, "%s/lathe", parent).data;
    make_tagged_folder(arena, parent);
    make_tagged_folder(arena, own);
    return own;
}

/* Sets the key to lathe's program. The variable would rank above the key, so it is taken from cargo, and given back to
 * the programs that cargo starts. */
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

/* Makes lathe's folders and links, and returns the command that has cargo use them. */
static Words prepare_build(const Config *config, const Request *request, Folders cargos) {
    Arena *arena = config->arena;
    Words command = start_command(arena, request->command, request);
    const char *target = make_own_folder(arena, cargos.target);
    add_two_words(arena, &command, "--target-dir", target);

    Setup setup = find_users_programs(config);
    setup.build_folder = target;
    if (cargos.build) {
        setup.build_folder = make_own_folder(arena, cargos.build);
        add_setting(arena, &command, "build.build-dir", setup.build_folder);
    }

    const char *links = make_links(arena, target, &setup);
    displace(arena, &command, "RUSTC_WRAPPER", "build.rustc-wrapper",
             arena_format(arena, "%s/" RUSTC_NAME, links).data);
    displace(arena, &command, "RUSTDOC", "build.rustdoc", arena_format(arena, "%s/" RUSTDOC_NAME, links).data);
    append_words(arena, &command, request->rest);
    return command;
}

/* A package from a registry or from git has no workspace here. As with cargo, it is built in a temporary folder unless
 * the user names one, and the configuration of the current folder does not count. */
static int install_fetched(Arena *arena, const Request *request) {
    Config config = read_config(arena, NULL, request->configs);
    const char *stated = stated_target_folder(&config, request);
    const char *temporary = stated ? NULL : make_temporary_folder(arena);
    Folders folders = {.target = stated ? stated : temporary};
    /* The user's build folder may be named for the workspace, so the target folder serves in its place. */
    if (find_settings(&config, "build.build-dir").count) folders.build = folders.target;
    int status = run_program(arena, prepare_build(&config, request, folders), (Surroundings){0});
    remove_folder(temporary);
    return status;
}

static Words cargo_command(Arena *arena, Words words) {
    Words command = {0};
    PUSH(arena, command, variable_or("CARGO", "cargo"));
    append_words(arena, &command, words);
    return command;
}

/* Another program's command gets its words as they are. Wherever it has cargo build, lathe compiles. */
static int run_external(Arena *arena, const Request *request) {
    Request general = {.command = request->command, .manifest = request->manifest}; /* its other flags are its own */
    Config config = read_config(arena, ".", (Words){0});
    Text description = describe_workspace(arena, &general);
    const char *temporary = description.size ? NULL : make_temporary_folder(arena);
    const char *home = temporary;
    if (description.size) {
        Folders cargos = folders_of_workspace(&config, &general, description);
        home = make_own_folder(arena, cargos.target);
        setenv("CARGO_TARGET_DIR", home, true);
        if (cargos.build) setenv("CARGO_BUILD_BUILD_DIR", make_own_folder(arena, cargos.build), true);
    }
    Setup setup = find_users_programs(&config);
    setup.build_folder = "";
    const char *links = make_links(arena, home, &setup);
    setenv("RUSTC_WRAPPER", arena_format(arena, "%s/" RUSTC_NAME, links).data, true);
    setenv("RUSTDOC", arena_format(arena, "%s/" RUSTDOC_NAME, links).data, true);
    if (!temporary) become_program(arena, cargo_command(arena, request->all));
    int status = run_program(arena, cargo_command(arena, request->all), (Surroundings){0});
    remove_folder(temporary);
    return status;
}

/* Only rustup's proxy, which is the cargo on the PATH, reads a "+TOOLCHAIN". It then starts this program again. */
static _Noreturn void switch_toolchain(Arena *arena, Words words) {
    Words command = {0};
    add_two_words(arena, &command, "cargo", words.items[0]);
    PUSH(arena, command, "lathe");
    append_words(arena, &command, words_after(words, 1));
    unsetenv("CARGO");
    become_program(arena, command);
}

int act_as_subcommand(Arena *arena, Words words) {
    /* Cargo starts this program as "cargo-lathe lathe ...". A user may leave the second word out. */
    words = words_after(words, 1);
    if (words.count && is_word(words.items[0], "lathe")) words = words_after(words, 1);
    if (words.count && words.items[0][0] == '+') switch_toolchain(arena, words);
    Request request = read_request(arena, words);
    if (!request.command && (request.wants_help || !words.count)) {
        puts("usage: cargo lathe COMMAND [cargo's flags]\n\nRuns any command of cargo with lathe as rustc's optimizer "
             "and back end. The results are in target/lathe.");
        return request.wants_help ? 0 : 1;
    }
    if (!request.command || compiles_nothing(&request)) become_program(arena, cargo_command(arena, words));
    if (is_external(&request)) return run_external(arena, &request);
    bool installs = is_word(request.command, "install");
    if (installs && !request.package_folder) return install_fetched(arena, &request);

    Config config = read_config(arena, installs ? request.package_folder : ".", request.configs);
    Folders folders = folders_of_workspace(&config, &request, describe_workspace(arena, &request));
    become_program(arena, prepare_build(&config, &request, folders));
}
