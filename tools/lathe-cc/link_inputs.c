/* Looks at the files that the linker's command names, and at the archives that its -l flags find in its -L folders. */
#include "link_inputs.h"
#include "jobs.h"
#include "support/file.h"

#include <ar.h>
#include <unistd.h>

/* After its magic, an archive has a header and the contents of each member, padded to an even size. */
static bool has_bitcode_member(Text rest) {
    if (!text_strip(&rest, ARMAG)) return false;
    while (rest.size >= sizeof(struct ar_hdr)) {
        const struct ar_hdr *header = (const struct ar_hdr *)rest.data;
        rest = text_after(rest, sizeof *header);
        uint64_t size = 0;
        if (!text_to_number(text_trim((Text){header->ar_size, sizeof header->ar_size}), 10, &size)) return false;
        if (is_bitcode(rest)) return true;
        rest = text_after(rest, MIN(align_up(size, 2), rest.size));
    }
    return false;
}

static bool holds_bitcode(Arena *arena, const char *path) {
    if (!is_regular_file(path) || access(path, R_OK) != 0) return false;
    InputFile file = read_file(arena, path);
    bool holds = is_bitcode(file.contents) || has_bitcode_member(file.contents);
    close_file(&file);
    return holds;
}

static Words list_library_folders(Arena *arena, Words job) {
    Words folders = {0};
    for (uint32_t at = 1; at < job.count; at++) {
        const char *folder = after_prefix(job.items[at], "-L");
        if (!folder) continue;
        if (!*folder && at + 1 < job.count) folder = job.items[at + 1];
        PUSH(arena, folders, folder);
    }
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

const char *find_bitcode_input(Arena *arena, Words job) {
    Words folders = list_library_folders(arena, job);
    uint32_t output = find_output(job);
    bool is_static = false;
    for (uint32_t at = 1; at < job.count; at++) {
        const char *word = job.items[at];
        if (is_word_of("-static -Bstatic -Bdynamic", text_of(word))) is_static = !is_word(word, "-Bdynamic");
        const char *library = after_prefix(word, "-l");
        if (at == output || (word[0] == '-' && !library)) continue;
        const char *path = library ? find_library(arena, folders, library, is_static) : word;
        if (path && holds_bitcode(arena, path)) return path;
    }
    return NULL;
}
