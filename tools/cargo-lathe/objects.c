/* rustc writes one object for each of a crate's codegen units, and names it STEM.UNIT.rcgu.o. Each is replaced by
 * lathe's code for its bitcode. An incremental build keeps that code in a cache, under a hash of the bitcode. */
#include "objects.h"
#include "support/file.h"
#include "support/map.h"

#include <assert.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Mixes two words into one, through both halves of their product. */
static uint64_t mix(uint64_t a, uint64_t b) {
    unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* An object is known by a 128-bit hash of its bitcode and options, by its level, and by the file time of the program
 * that made it. */
static const char *cache_path(const Converter *converter, Text bitcode) {
    /* Any odd numbers with well-spread bits would do. */
    const uint64_t low_factor = 0x9e3779b97f4a7c15;
    const uint64_t high_factor = 0xd6e8feb86659fd93;
    assert(converter->cache);
    uint64_t low = bitcode.size;
    uint64_t high = ~low ^ hash_text(text_of(converter->options));
    for (size_t at = 0; at < bitcode.size; at += sizeof(uint64_t)) {
        uint64_t word = load_little(bitcode.data + at, sizeof word); /* the last may reach into the input's padding */
        low = mix(low ^ word, low_factor) + high;
        high = mix(high + word, high_factor) ^ at;
    }
    struct stat self = {0};
    stat("/proc/self/exe", &self);
    Text path = arena_format(converter->arena, "%s/%016llx%016llx-%s-%lld.o", converter->cache, (unsigned long long)low,
                             (unsigned long long)high, converter->level, (long long)self.st_mtime);
    return path.data;
}

/* `to` is replaced, never overwritten: rustc's own cache has a hard link to each object. */
static void copy_file(Arena *arena, const char *from, const char *to) {
    InputFile file = read_file(arena, from);
    unlink(to);
    write_file(arena, to, &file.contents, 1);
    close_file(&file);
}

/* Has LLVM generate the code of the file's bitcode, after the passes that lathe's optimizer would stand for. */
static bool fall_back(const Converter *converter, const char *path) {
    Arena *arena = converter->arena;
    const char *clang = find_clang(arena);
    const char *object = arena_format(arena, "%s.llvm", path).data;
    const char *level = arena_format(arena, "-O%s", converter->level).data;
    const char *words[] = {
        clang, "-c", "-x", "ir", path, "-o", object, level, "-fPIC", "-ffunction-sections", "-fdata-sections", "-w"};
    Words command = {0};
    append_words(arena, &command, (Words){words, COUNT_OF(words), COUNT_OF(words)});
    if (!after_prefix(converter->options, OPTIMIZE_OPTION)) {
        PUSH(arena, command, "-Xclang");
        PUSH(arena, command, "-disable-llvm-passes");
    }
    if (run_program(arena, command, (Surroundings){0})) return false;
    return rename(object, path) == 0;
}

static void set_listed_options(Arena *arena, LatheContext *context, Text list) {
    while (list.size) {
        Text value = text_split(&list, ',');
        Text name = text_split(&value, '=');
        set_option(arena->trap, context, arena_format(arena, "%.*s", TEXT_ARG(name)).data,
                   arena_format(arena, "%.*s", TEXT_ARG(value)).data);
    }
}

/* `cached` is where to keep a copy of the code, or null. */
static bool compile(const Converter *converter, Text bitcode, const char *path, const char *cached) {
    /* As with rustc, every function and variable has its own section, and what is unreachable traps. */
    static const char *const switches[] = {"function-sections", "data-sections", "trap-unreachable"};
    Trap *trap = converter->arena->trap;
    LatheContext *context = new_context(trap);
    set_option(trap, context, "O", converter->level);
    for (size_t i = 0; i < COUNT_OF(switches); i++) set_option(trap, context, switches[i], NULL);
    set_listed_options(converter->arena, context, text_of(converter->options));

    Text code = compile_ir(context, converter->crate, bitcode);
    print_warnings(context);
    bool is_done = false;
    if (code.data)
        is_done = write_code(path, code) && (!cached || write_code(cached, code));
    else if (report_refusal(lathe_error(context)))
        is_done = fall_back(converter, path);
    lathe_context_free(context);
    return is_done;
}

static bool convert_bitcode(Converter *converter, Text bitcode, const char *path) {
    if (!converter->cache) return compile(converter, bitcode, path, NULL);
    const char *cached = cache_path(converter, bitcode);
    if (!converter->used.count) make_folders(converter->arena, converter->cache);
    PUSH(converter->arena, converter->used, cached);
    if (access(cached, R_OK) != 0) return compile(converter, bitcode, path, cached);
    copy_file(converter->arena, cached, path);
    return true;
}

/* The part of the file at that offset, cut short where the file ends. */
static Text part_of(Text file, uint64_t offset, uint64_t size) {
    Text rest = text_after(file, MIN(offset, file.size));
    return (Text){rest.data, MIN(size, rest.size)};
}

/* Zeros where the file has no such header. */
static Elf64_Shdr section_header(Text file, const Elf64_Ehdr *header, uint64_t index) {
    Elf64_Shdr section = {0};
    Text bytes = part_of(file, header->e_shoff + index * sizeof section, sizeof section);
    if (bytes.size == sizeof section) memcpy(&section, bytes.data, sizeof section);
    return section;
}

/* Whether lathe is among an object's producers. Those are the strings of .comment, which is not loaded. */
static bool is_made_by_lathe(Text file) {
    Elf64_Ehdr header;
    if (file.size < sizeof header || !text_starts_with(file, ELFMAG)) return false;
    memcpy(&header, file.data, sizeof header);
    /* A count too large for the file's header stands in that of the first section. */
    uint64_t count = header.e_shnum ? header.e_shnum : section_header(file, &header, 0).sh_size;
    for (uint64_t i = 0; i < MIN(count, file.size / sizeof(Elf64_Shdr)); i++) {
        Elf64_Shdr section = section_header(file, &header, i);
        if (section.sh_type != SHT_PROGBITS || section.sh_flags != (SHF_MERGE | SHF_STRINGS)) continue;
        for (Text rest = part_of(file, section.sh_offset, section.sh_size); rest.size;) {
            Text producer = text_split(&rest, 0);
            if (text_strip(&producer, "lathe ") && text_is(producer, lathe_version())) return true;
        }
    }
    return false;
}

/* rustc keeps a crate with #![no_builtins] out of link-time optimization, and so writes LLVM's code for it. */
static bool refuse_machine_code(const Converter *converter) {
    Text reason =
        arena_format(converter->arena,
                     "%s: error: a crate for which rustc writes no bitcode, as under #![no_builtins], is not supported",
                     converter->crate);
    return report_refusal(reason.data);
}

bool convert_object(Converter *converter, const char *path) {
    InputFile file = read_file(converter->arena, path);
    bool is_done = true;
    /* A crate that is both linked and archived has its objects converted at the link, so they may come here twice. */
    if (is_bitcode(file.contents))
        is_done = convert_bitcode(converter, file.contents, path);
    else if (!is_made_by_lathe(file.contents))
        is_done = refuse_machine_code(converter);
    close_file(&file);
    return is_done;
}

/* Told the format, ar leaves its plugins out. They would take the standard library's objects for bitcode, and list none
 * of their symbols. */
static bool run_ar(Arena *arena, const char *operation, const char *archive, Words members, Surroundings surroundings) {
    Words command = {0};
    PUSH(arena, command, "ar");
    PUSH(arena, command, operation);
    PUSH(arena, command, "--target=elf64-little");
    PUSH(arena, command, archive);
    append_words(arena, &command, members);
    return run_program(arena, command, surroundings) == 0;
}

/* In a name that would be too long, rustc puts a 64-bit hash and a dash in place of the start. The hash is hexadecimal,
 * without leading zeros. Such a member may be a dependency's, but then it is already converted. */
static bool may_be_own_member(const char *name, const char *stem) {
    enum { SHORTEST_HASH = 8 };
    size_t digits = strspn(name, "0123456789abcdef");
    bool is_shortened = digits >= SHORTEST_HASH && name[digits] == '-';
    return ends_with(name, ".rcgu.o") && (is_shortened || after_prefix(name, stem));
}

/* Only the crate's own members are taken out and put back. A static library also holds those of its dependencies and
 * of the standard library, and those of a bundled C library, which may share names with each other. */
static bool convert_members(Converter *converter, const char *archive, const char *stem, const char *folder) {
    Arena *arena = converter->arena;
    const char *listing = arena_format(arena, "%s/members", folder).data;
    if (!run_ar(arena, "t", archive, (Words){0}, (Surroundings){.output = listing})) return false;
    Words members = {0};
    for (Text rest = read_file(arena, listing).contents; rest.size;) {
        Text line = text_split(&rest, '\n');
        const char *member = arena_format(arena, "%.*s", TEXT_ARG(line)).data;
        if (may_be_own_member(member, stem)) PUSH(arena, members, member);
    }
    if (!members.count) return true;

    if (!run_ar(arena, "x", archive, members, (Surroundings){.folder = folder})) return false;
    FOR_EACH(member, members)
        if (!convert_object(converter, arena_format(arena, "%s/%s", folder, *member).data)) return false;
    return run_ar(arena, "rsD", archive, members, (Surroundings){.folder = folder});
}

bool convert_archive(Converter *converter, const char *path, const char *stem) {
    char *archive = realpath(path, NULL); /* ar runs in another folder */
    if (!archive) fail(converter->arena->trap, "rustc has not written the library '%s'", path);
    const char *folder = make_temporary_folder(converter->arena);
    bool is_done = convert_members(converter, archive, stem, folder);
    remove_folder(folder);
    free(archive);
    return is_done;
}

void prune_cache(Converter *converter) {
    if (!converter->cache) return;
    Words present = list_folder(converter->arena, converter->cache);
    Map used = {0};
    FOR_EACH(path, converter->used) *map_slot(converter->arena, &used, text_of(*path)) = true;
    FOR_EACH(path, present)
        if (!map_get(&used, text_of(*path))) unlink(*path);
}
