/* Reads only as much of cargo's command line as lathe needs. Cargo gets the rest, and reports its errors. */
#include "request.h"
#include "config.h"

#include <assert.h>

enum { MOST_ALIASES = 32 };

/* The commands that work in cargo's target folder, and take its flags for that. */
static const char building_commands[] =
    "bench build check clean clippy doc fix install package publish run rustc rustdoc test";
static const char other_commands[] =
    "add config fetch fmt generate-lockfile git-checkout help info init locate-project login logout metadata new owner "
    "pkgid read-manifest remove report rm search tree uninstall update vendor verify-project version yank";
/* The long flags of the building commands whose value may be the next word. */
static const char flags_with_values[] =
    "--package --exclude --bin --example --test --bench --features --jobs --profile --target --target-dir "
    "--manifest-path --lockfile-path --artifact-dir --message-format --color --config --crate-type --print "
    "--explain --path --root --version --git --branch --tag --rev --registry --index";

static bool wants_value(const char *flag) {
    assert(flag[0] == '-');
    /* Short flags may share a word, as in "-qp NAME". Only the last can have a value. */
    const char *last = flag + 1 + strspn(flag + 1, "qrv");
    return is_word_of("p F j Z", text_of(last)) || is_word_of(flags_with_values, text_of(flag));
}

/* Reads the flag that `words` starts with, and returns how many words it takes. */
static uint32_t read_flag(Arena *arena, Request *request, Words words) {
    const char *word = words.items[0];
    Text after_equals = text_of(word);
    Text flag = text_split(&after_equals, '=');
    const char *value = after_equals.size ? after_equals.data : NULL;
    bool takes_next = wants_value(word) && words.count > 1 && words.items[1][0] != '-';
    if (takes_next) value = words.items[1];

    if (is_word_of("-h --help", flag)) request->wants_help = true;
    if (text_is(flag, "--manifest-path")) request->manifest = value;
    if (text_is(flag, "--path")) request->package_folder = value;
    if (value && text_is(flag, "--config")) {
        PUSH(arena, request->configs, value);
    } else if (value && text_is(flag, "--target-dir")) {
        request->target_folder = value;
    } else {
        PUSH(arena, request->rest, word);
        if (takes_next) PUSH(arena, request->rest, value);
    }
    return takes_next ? 2 : 1;
}

/* Leaves alone what is meant for another program: all after "--", and all from the first operand of "run". */
static Request parse_request(Arena *arena, Words words) {
    Request request = {.all = words};
    while (words.count && !is_word(words.items[0], "--")) {
        const char *word = words.items[0];
        uint32_t taken = 1;
        if (word[0] == '-')
            taken = read_flag(arena, &request, words);
        else if (!request.command)
            request.command = word;
        else if (is_word(request.command, "run"))
            break;
        else
            PUSH(arena, request.rest, word);
        words = words_after(words, taken);
    }
    append_words(arena, &request.rest, words);
    return request;
}

static void split_at_spaces(Arena *arena, Words *words, const char *text) {
    while (*text) {
        size_t size = strcspn(text, " \t\r\n");
        if (size) PUSH(arena, *words, arena_format(arena, "%.*s", (int)size, text).data);
        text += MAX(size, 1);
    }
}

/* Empty where there is no such alias. The user's own win over cargo's, which are the first letters of commands. */
static Words meaning_of_alias(const Config *config, const char *name) {
    static const char *const shortened[] = {"build", "check", "doc", "run", "test"};
    Arena *arena = config->arena;
    Settings settings = find_settings(config, arena_format(arena, "alias.%s", name).data);
    Words meaning = {0};
    FOR_EACH(setting, settings) {
        if (setting->value.is_item)
            PUSH(arena, meaning, setting->value.text);
        else
            split_at_spaces(arena, &meaning, setting->value.text);
    }
    if (meaning.count || strlen(name) != 1) return meaning;
    for (size_t i = 0; i < COUNT_OF(shortened); i++)
        if (name[0] == shortened[i][0]) PUSH(arena, meaning, shortened[i]);
    return meaning;
}

/* `old` is the very pointer to replace, since a flag's value may have the same text. */
static Words replace_word(Arena *arena, Words words, const char *old, Words meaning) {
    Words replaced = {0};
    FOR_EACH(word, words) {
        if (*word == old)
            append_words(arena, &replaced, meaning);
        else
            PUSH(arena, replaced, *word);
    }
    return replaced;
}

static bool is_known_command(const char *name) {
    return is_word_of(building_commands, text_of(name)) || is_word_of(other_commands, text_of(name));
}

/* An alias may hold flags that matter here, so it is not left to cargo. */
Request read_request(Arena *arena, Words words) {
    for (unsigned expanded = 0;; expanded++) {
        Request request = parse_request(arena, words);
        if (!request.command || is_known_command(request.command)) return request;
        Config config = read_config(arena, ".", request.configs);
        Words meaning = meaning_of_alias(&config, request.command);
        if (!meaning.count) return request;
        if (expanded == MOST_ALIASES) fail(arena->trap, "the alias '%s' leads to itself", request.command);
        words = replace_word(arena, words, request.command, meaning);
    }
}

bool compiles_nothing(const Request *request) {
    return request->wants_help || is_word_of(other_commands, text_of(request->command));
}

bool is_external(const Request *request) { return !is_known_command(request->command); }
