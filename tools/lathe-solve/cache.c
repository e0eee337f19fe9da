/* An entry is the file FOLDER/solved-1/HASH, where HASH is the question's fingerprint. It holds only the answer. */
#include "cache.h"
#include "support/file.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A later format takes another name, so that entries of this one stay good. */
#define FORMAT_FOLDER "solved-1"

const char *default_cache(Arena *arena) {
    const char *caches = getenv("XDG_CACHE_HOME");
    if (caches && *caches) return arena_format(arena, "%s/lathe", caches).data;
    const char *home = getenv("HOME");
    return home ? arena_format(arena, "%s/.cache/lathe", home).data : NULL;
}

/* FNV-1a, of 128 bits. */
Text fingerprint(Arena *arena, Text text) {
    __extension__ unsigned __int128 hash = (unsigned __int128)0x6c62272e07bb0142 << 64 | 0x62b821756295c58d;
    for (size_t i = 0; i < text.size; i++) {
        hash ^= (uint8_t)text.data[i];
        hash = (hash << 88) + hash * 0x13b;
    }
    return arena_format(arena, "%016llx%016llx", (unsigned long long)(hash >> 64), (unsigned long long)hash);
}

static char *path_for(Arena *arena, const char *folder, Text question) {
    return (char *)arena_format(arena, "%s/" FORMAT_FOLDER "/%s", folder, fingerprint(arena, question).data).data;
}

Text recall(Arena *arena, const char *folder, Text question) {
    const char *path = folder ? path_for(arena, folder, question) : NULL;
    if (!path || access(path, R_OK)) return (Text){0};
    InputFile file = read_file(arena, path);
    Text answer = arena_format(arena, "%.*s", TEXT_ARG(file.contents));
    close_file(&file);
    return answer;
}

void remember(Arena *arena, const char *folder, Text question, Text answer) {
    if (!folder) return;
    char *path = path_for(arena, folder, question);
    /* A folder that cannot be made shows when the file is written. */
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        mkdir(path, 0777);
        *slash = '/';
    }
    write_file(arena, path, &answer, 1);
}
