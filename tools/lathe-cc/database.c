/* Has clang's driver write the entries of a compilation database. It writes none under -###, but does under
 * -fdriver-only, which runs no job either. So it runs once more with that flag, and the flag is then taken out of the
 * commands that it has recorded. */
#include "database.h"
#include "jobs.h"
#include "support/buffer.h"
#include "support/file.h"

#include <stdio.h>

#define ONLY_FLAG "-fdriver-only"
#define FRAGMENTS_FLAG "-gen-cdb-fragment-path"

/* The value of the last such flag, joined to it or in the next word. Null where there is none. */
static const char *value_of(Words words, const char *flag) {
    const char *value = NULL;
    for (uint32_t at = 1; at < words.count; at++) {
        const char *joined = after_prefix(words.items[at], flag);
        if (joined && *joined) value = joined;
        if (joined && !*joined && at + 1 < words.count) value = words.items[at + 1];
    }
    return value;
}

static void copy_entries(Arena *arena, const char *from, const char *to) {
    InputFile file = read_file(arena, from);
    Buffer kept = {.arena = arena};
    for (Text rest = file.contents; rest.size;) {
        if (text_strip(&rest, ", \"" ONLY_FLAG "\"")) continue;
        put_byte(&kept, (uint8_t)rest.data[0]);
        rest = text_after(rest, 1);
    }
    close_file(&file);
    Text entries = buffer_text(&kept);
    write_file(arena, to, &entries, 1);
}

/* A later flag overrides the user's, so the driver writes to a temporary place. */
static bool record_in(Arena *arena, Words words, const char *flag, const char *place) {
    Words flags = {0};
    PUSH(arena, flags, flag);
    PUSH(arena, flags, place);
    Words command = with_last_flags(arena, with_driver_flag(arena, words, ONLY_FLAG), flags);
    /* Its warnings have been printed once already. */
    if (run_program(arena, command, (Surroundings){.errors = "/dev/null"}) == 0) return true;
    fprintf(stderr, "lathe: error: clang cannot write the entries for %s\n", flag);
    return false;
}

bool asks_for_database(Words words) { return value_of(words, "-MJ") || value_of(words, FRAGMENTS_FLAG); }

bool write_database(Arena *arena, Words command, const char *folder) {
    Words words = expand_response_files(arena, command);
    const char *file = value_of(words, "-MJ");
    const char *fragments = value_of(words, FRAGMENTS_FLAG);
    if (!file && !fragments) return true;

    const char *recorded = arena_format(arena, "%s/database", folder).data;
    if (!record_in(arena, words, file ? "-MJ" : FRAGMENTS_FLAG, recorded)) return false;
    if (file) {
        if (is_regular_file(recorded)) copy_entries(arena, recorded, file); /* a mere link has no entries */
        return true;
    }
    Words paths = list_folder(arena, recorded);
    if (paths.count) make_folders(arena, fragments);
    FOR_EACH(path, paths) copy_entries(arena, *path, arena_format(arena, "%s/%s", fragments, base_name(*path)).data);
    return true;
}
