/* Looks for bitcode in the files that a link names, and in the archives that its -l flags find in the folders of -L and
 * of LIBRARY_PATH. */
#include "link_inputs.h"
#include "jobs.h"
#include "support/file.h"

#include <ar.h>
#include <stdlib.h>
#include <unistd.h>

#define THIN_MAGIC "!<thin>\n"

typedef struct Member {
    Text name, contents;
} Member;

/* After its magic, an archive has a header and the contents of each member, padded to an even size. */
static bool take_member(Text *rest, Member *member) {
    const struct ar_hdr *header = (const struct ar_hdr *)rest->data;
    uint64_t size = 0;
    if (rest->size < sizeof *header) return false;
    if (!text_to_number(text_trim((Text){header->ar_size, sizeof header->ar_size}), 10, &size)) return false;
    *rest = text_after(*rest, sizeof *header);
    member->name = text_trim((Text){header->ar_name, sizeof header->ar_name});
    member->contents = (Text){rest->data, MIN(size, rest->size)};
    *rest = text_after(*rest, MIN(align_up(size, 2), rest->size));
    return true;
}

static bool has_bitcode_member(Text rest) {
    if (!text_strip(&rest, ARMAG)) return false;
    for (Member member; take_member(&rest, &member);)
        if (is_bitcode(member.contents)) return true;
    return false;
}

/* A thin archive holds only its symbols, and then the member "//", which has the path of each file as "PATH/\n". */
static Words list_thin_members(Arena *arena, const char *archive, Text rest) {
    Words paths = {0};
    if (!text_strip(&rest, THIN_MAGIC)) return paths;
    Member member = {0};
    while (!text_is(member.name, "//"))
        if (!take_member(&rest, &member)) return paths;
    while (member.contents.size) {
        Text line = text_split(&member.contents, '\n');
        if (!line.size) continue;
        Text folder = text_between(archive, line.data[0] == '/' ? archive : base_name(archive));
        PUSH(arena, paths, arena_format(arena, "%.*s%.*s", TEXT_ARG(folder), (int)line.size - 1, line.data).data);
    }
    return paths;
}

/* The members of a thin archive go to `thin_members`, unless that is null. */
static bool file_holds_bitcode(Arena *arena, const char *path, Words *thin_members) {
    if (!is_regular_file(path) || access(path, R_OK) != 0) return false;
    InputFile file = read_file(arena, path);
    bool holds = is_bitcode(file.contents) || has_bitcode_member(file.contents);
    if (thin_members) *thin_members = list_thin_members(arena, path, file.contents);
    close_file(&file);
    return holds;
}

static bool holds_bitcode(Arena *arena, const char *path) {
    Words members = {0};
    if (file_holds_bitcode(arena, path, &members)) return true;
    FOR_EACH(member, members)
        if (file_holds_bitcode(arena, *member, NULL)) return true;
    return false;
}

static void split_into(Arena *arena, Words *words, Text list, char separator) {
    while (list.size) {
        Text item = text_split(&list, separator);
        PUSH(arena, *words, arena_format(arena, "%.*s", TEXT_ARG(item)).data);
    }
}

/* What the driver passes on to the linker. It compiles a file of IR itself, if its name or -x tells it of one. */
static Words words_for_linker(Arena *arena, Words command) {
    Words words = {0};
    const char *language = "none";
    for (uint32_t at = 0; at < command.count; at++) {
        const char *word = command.items[at];
        bool is_operand = at && word[0] != '-' && !is_word_of("-o -L -l -Xlinker", text_of(command.items[at - 1]));
        if (after_prefix(word, "-x")) language = word + strlen("-x");
        if (at && is_word(command.items[at - 1], "-x"))
            language = word;
        else if (after_prefix(word, "-Wl,"))
            split_into(arena, &words, text_of(after_prefix(word, "-Wl,")), ',');
        else if (!is_operand || (is_word(language, "none") && !ends_with(word, ".bc")))
            PUSH(arena, words, word);
    }
    return words;
}

/* The value of a flag of one letter, such as -L, that stands at that place. Null where another word does. */
static const char *value_at(Words words, uint32_t at, const char *flag) {
    const char *joined = after_prefix(words.items[at], flag);
    return joined && !*joined && at + 1 < words.count ? words.items[at + 1] : joined;
}

static Words list_library_folders(Arena *arena, Words job) {
    Words folders = {0};
    for (uint32_t at = 1; at < job.count; at++)
        if (value_at(job, at, "-L")) PUSH(arena, folders, value_at(job, at, "-L"));
    split_into(arena, &folders, text_of(getenv("LIBRARY_PATH")), ':');
    return folders;
}

/* The file that "-lNAME" or "-l:FILE" stands for, or null. */
static const char *find_library(Arena *arena, Words folders, const char *name, bool is_static) {
    const char *file = after_prefix(name, ":");
    FOR_EACH(folder, folders) {
        const char *shared = arena_format(arena, "%s/lib%s.so", *folder, name).data;
        if (!is_static && is_regular_file(shared)) return shared;
        Text path =
            file ? arena_format(arena, "%s/%s", *folder, file) : arena_format(arena, "%s/lib%s.a", *folder, name);
        if (is_regular_file(path.data)) return path.data;
    }
    return NULL;
}

static const char *find_bitcode_input(Arena *arena, Words job) {
    Words folders = list_library_folders(arena, job);
    uint32_t output = find_output(job);
    bool is_static = false;
    for (uint32_t at = 1; at < job.count; at++) {
        const char *word = job.items[at];
        if (is_word_of("-static -Bstatic -Bdynamic", text_of(word))) is_static = !is_word(word, "-Bdynamic");
        const char *library = value_at(job, at, "-l");
        if (at == output || (word[0] == '-' && !library)) continue;
        const char *path = library ? find_library(arena, folders, library, is_static) : word;
        if (path && holds_bitcode(arena, path)) return path;
    }
    return NULL;
}

bool check_link_inputs(Arena *arena, Words command, LinkCommand kind) {
    Words words = kind == OF_DRIVER ? words_for_linker(arena, command) : command;
    const char *input = find_bitcode_input(arena, expand_response_files(arena, words));
    if (!input) return true;
    Text reason =
        arena_format(arena, "%s: error: linking bitcode is not supported; compile it again with lathe", input);
    return report_refusal(reason.data);
}
