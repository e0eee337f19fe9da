/* Reads "@FILE" arguments as GCC and LLVM do. Blanks part the words, quotes of either kind join them, and a backslash
 * takes the next character as it is. A file may name others. Where no such file exists, the argument stays. */
#include "command_line.h"
#include "support/file.h"

#include <errno.h>
#include <setjmp.h>
#include <string.h>
#include <sys/stat.h>

enum { DEEPEST_NESTING = 16, MOST_FILES = 4096 };

typedef struct Expansion {
    Arena arena;
    VECTOR(char *) words;
    unsigned files;
    bool has_ended; /* at "--", after which the arguments are a program's */
} Expansion;

/* Takes a word off the start of `rest`, where there is no blank. It is written to `out`, which is moved past its end.
 */
static char *take_word(Text *rest, char **out, const char *path) {
    char *word = *out;
    char quote = 0;
    size_t at = 0;
    for (; at < rest->size && (quote || !is_space(rest->data[at])); at++) {
        char c = rest->data[at];
        if (!c) die("error: %s: a file of arguments cannot hold a NUL; is it in UTF-8?", path);
        if (c == '\\' && at + 1 < rest->size) {
            at++;
            *(*out)++ = rest->data[at];
        } else if (quote && c == quote) {
            quote = 0;
        } else if (!quote && (c == '"' || c == '\'')) {
            quote = c;
        } else {
            *(*out)++ = c;
        }
    }
    if (quote) die("error: %s: a quote is never closed", path);
    *(*out)++ = '\0';
    *rest = text_after(*rest, at);
    return word;
}

static void add_argument(Expansion *expansion, char *argument, unsigned depth) {
    Arena *arena = &expansion->arena;
    struct stat status;
    expansion->has_ended |= !strcmp(argument, "--");
    if (expansion->has_ended || *argument != '@' || (stat(argument + 1, &status) && errno == ENOENT)) {
        PUSH(arena, expansion->words, argument);
        return;
    }
    const char *path = argument + 1;
    expansion->files++;
    if (depth == DEEPEST_NESTING || expansion->files > MOST_FILES)
        die("error: %s: files of arguments nest more than %d deep, or are more than %d", path, DEEPEST_NESTING,
            MOST_FILES);
    arena->trap->file = path;
    InputFile file = read_file(arena, path);
    Text rest = file.contents;
    text_strip(&rest, "\xef\xbb\xbf"); /* a byte order mark */
    char *room = arena_allocate(arena, rest.size + 1);
    for (rest = text_trim(rest); rest.size; rest = text_trim(rest))
        add_argument(expansion, take_word(&rest, &room, path), depth + 1);
    close_file(&file);
}

void expand_argument_files(int *count, char ***arguments) {
    static Trap trap;
    static Expansion expansion = {.arena.trap = &trap};
    int first = 1;
    while (first < *count && *(*arguments)[first] != '@') first++;
    if (first >= *count) return;
    if (setjmp(trap.jump)) die("%s", trap.message);
    PUSH(&expansion.arena, expansion.words, **arguments);
    for (int i = 1; i < *count; i++) add_argument(&expansion, (*arguments)[i], 0);
    PUSH(&expansion.arena, expansion.words, NULL);
    *count = (int)expansion.words.count - 1;
    *arguments = expansion.words.items;
}
