#include "objects.h"
#include "support/file.h"
#include "support/map.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static uint64_t fold(uint64_t a, uint64_t b) {
    unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* An object is known by 128 bits of its bitcode, by its level, and by the age of the program that made it. */
static const char *cache_path(const Converter *c, Text bitcode) {
    uint64_t low = bitcode.size, high = ~low;
    for (size_t at = 0; at < bitcode.size; at += 8) {
        uint64_t word = load_little(bitcode.data + at, 8);
        low = fold(low ^ word, 0x9e3779b97f4a7c15) + high;
        high = fold(high + word, 0xd6e8feb86659fd93) ^ at;
    }
    struct stat self = {0};
    stat("/proc/self/exe", &self);
    return arena_format(c->arena, "%s/%016llx%016llx-%s-%lld.o", c->cache, (unsigned long long)low,
                        (unsigned long long)high, c->level, (long long)self.st_mtime)
        .data;
}

static void copy_file(Arena *arena, const char *from, const char *to) {
    InputFile file = read_file(arena, from);
    unlink(to);
    write_file(arena, to, &file.contents, 1);
    close_file(&file);
}

static bool fall_back(Converter *c, Text bitcode, const char *path) {
    if (access(path, F_OK)) write_file(c->arena, path, &bitcode, 1);
    const char *object = arena_format(c->arena, "%s.llvm", path).data,
               *level = arena_format(c->arena, "-O%s", c->level).data;
    const char *words[] = {find_clang(c->arena),
                           "-c",
                           "-x",
                           "ir",
                           path,
                           "-o",
                           object,
                           level,
                           "-fPIC",
                           "-ffunction-sections",
                           "-fdata-sections",
                           "-w",
                           "-Xclang",
                           "-disable-llvm-passes"};
    return !run_program(c->arena, (Words){words, COUNT_OF(words), COUNT_OF(words)}, (Surroundings){0}) &&
           !rename(object, path);
}

/* As rustc would: every function and variable has its own section, and what is unreachable traps. */
static bool compile(Converter *c, Text bitcode, const char *path, const char *cached) {
    static const char *const switches[] = {"function-sections", "data-sections", "trap-unreachable"};
    LatheContext *context = new_context(c->arena->trap);
    set_option(c->arena->trap, context, "O", c->level);
    for (size_t i = 0; i < COUNT_OF(switches); i++) set_option(c->arena->trap, context, switches[i], NULL);
    bool is_done = compile_bitcode(context, c->crate, bitcode, path);
    if (is_done && cached) copy_file(c->arena, path, cached);
    if (!is_done) is_done = report_refusal(lathe_error(context)) && fall_back(c, bitcode, path);
    lathe_context_free(context);
    return is_done;
}

/* The file is replaced, never overwritten: rustc's own cache has a hard link to it. */
bool convert_object(Converter *c, const char *path) {
    InputFile file = read_file(c->arena, path);
    bool is_done = !text_starts_with(file.contents, "BC\xc0\xde");
    const char *cached = c->cache && !is_done ? cache_path(c, file.contents) : NULL;
    if (cached && !c->used.count) make_folders(c->arena, c->cache);
    if (cached) PUSH(c->arena, c->used, cached);
    if (cached && !access(cached, R_OK)) {
        copy_file(c->arena, cached, path);
        is_done = true;
    }
    is_done = is_done || compile(c, file.contents, path, cached);
    close_file(&file);
    return is_done;
}

/* Told the format, ar leaves its plugins out. They would take the standard library's objects for bitcode, and list none
 * of their symbols. */
static bool run_ar(Arena *arena, const char *operation, const char *archive, Words members, Surroundings surroundings) {
    Words command =
        words_from(arena, (char *const[]){"ar", (char *)operation, "--target=elf64-little", (char *)archive, NULL});
    FOR_EACH(member, members) PUSH(arena, command, *member);
    return !run_program(arena, command, surroundings);
}

/* Only rustc's own members are taken out and put back. Those of a bundled C library may share their names. */
bool convert_archive(Converter *c, const char *path) {
    Arena *arena = c->arena;
    const char *folder = make_temporary_folder(arena), *listing = arena_format(arena, "%s/members", folder).data;
    char *archive = realpath(path, NULL);
    if (!archive) fail(arena->trap, "rustc has not written the library '%s'", path);
    Words members = {0};
    bool is_done = run_ar(arena, "t", archive, members, (Surroundings){.output = listing});
    for (Text rest = is_done ? read_file(arena, listing).contents : TEXT(""); rest.size;) {
        Text line = text_split(&rest, '\n');
        const char *member = arena_format(arena, "%.*s", TEXT_ARG(line)).data;
        if (ends_with(member, ".rcgu.o") && after_prefix(member, c->crate)) PUSH(arena, members, member);
    }
    is_done = is_done && (!members.count || run_ar(arena, "x", archive, members, (Surroundings){.folder = folder}));
    FOR_EACH(member, members)
        is_done = is_done && convert_object(c, arena_format(arena, "%s/%s", folder, *member).data);
    is_done = is_done && (!members.count || run_ar(arena, "rsD", archive, members, (Surroundings){.folder = folder}));
    remove_folder(folder);
    free(archive);
    return is_done;
}

void prune_cache(Converter *c) {
    Words present = c->cache ? list_folder(c->arena, c->cache) : (Words){0};
    Map used = {0};
    FOR_EACH(path, c->used) *map_slot(c->arena, &used, text_of(*path)) = true;
    FOR_EACH(path, present)
        if (!map_get(&used, text_of(*path))) unlink(*path);
}
