/* What ELF does to debug sections alone: compressing them, and finding the split ones in another assembler's object. */
#include "object/deflate.h"
#include "object/elf_format.h"
#include "object/object.h"

#include <elf.h>

static bool is_wide(const Object *object) { return object->module->layout.pointer_bits == 64; }

/* The bytes become all of the section. */
static void set_contents(Arena *arena, Section *section, Text bytes) {
    Piece piece = {.size = bytes.size, .bytes = (uint8_t *)bytes.data};
    section->size = bytes.size;
    section->pieces.count = 0;
    PUSH(arena, section->pieces, arena_copy(arena, &piece, sizeof piece));
}

static Text join_pieces(Arena *arena, const Section *section) {
    char *bytes = arena_zeroed(arena, section->size);
    FOR_EACH(piece, section->pieces) memcpy(bytes + (*piece)->offset, (*piece)->bytes, (*piece)->size);
    return (Text){bytes, section->size};
}

/* A section that would not shrink stays as it is. */
static void compress_section(Object *object, Section *section) {
    Elf64_Chdr wide = {.ch_type = ELFCOMPRESS_ZLIB, .ch_size = section->size, .ch_addralign = section->alignment};
    Elf32_Chdr narrow = {ELFCOMPRESS_ZLIB, (uint32_t)section->size, (uint32_t)section->alignment};
    Buffer out = {.arena = object->arena};
    if (is_wide(object))
        put_bytes(&out, &wide, sizeof wide);
    else
        put_bytes(&out, &narrow, sizeof narrow);
    put_compressed(&out, join_pieces(object->arena, section));
    if (out.count >= section->size) return;
    set_contents(object->arena, section, buffer_text(&out));
    section->spec.flags |= SECTION_COMPRESSED;
    section->alignment = object->module->layout.pointer_bits / 8;
}

void elf_compress_debug_sections(Object *object) {
    enum { SMALLEST_WORTH_TRYING = 128 };
    FOR_EACH(section, object->sections) {
        const SectionSpec *spec = &section->spec;
        if (!text_starts_with(spec->name, ".debug_") || spec->type != SECTION_BYTES || spec->flags & SECTION_LOADED)
            continue;
        if (section->size >= SMALLEST_WORTH_TRYING && section->size <= INT32_MAX) compress_section(object, section);
    }
}

static Text part_of(const Object *object, Text file, uint64_t offset, uint64_t size) {
    if (offset > file.size || size > file.size - offset)
        fail(object->arena->trap, "the system's assembler did not write an object for this target");
    return (Text){file.data + offset, size};
}

/* Fills in only what locates the section headers. */
static Elf64_Ehdr read_file_header(const Object *object, Text file) {
    Elf64_Ehdr wide;
    Elf32_Ehdr narrow;
    memcpy(&wide, part_of(object, file, 0, sizeof wide).data, sizeof wide);
    if (is_wide(object)) return wide;
    memcpy(&narrow, &wide, sizeof narrow);
    return (Elf64_Ehdr){.e_shoff = narrow.e_shoff, .e_shnum = narrow.e_shnum, .e_shstrndx = narrow.e_shstrndx};
}

static Elf64_Shdr read_section_header(const Object *object, Text file, uint64_t index) {
    Elf64_Shdr wide;
    Elf32_Shdr narrow;
    size_t size = is_wide(object) ? sizeof wide : sizeof narrow;
    Text bytes = part_of(object, file, read_file_header(object, file).e_shoff + index * size, size);
    if (is_wide(object)) return *(Elf64_Shdr *)memcpy(&wide, bytes.data, size);
    memcpy(&narrow, bytes.data, size);
    return (Elf64_Shdr){.sh_name = narrow.sh_name,
                        .sh_type = narrow.sh_type,
                        .sh_flags = narrow.sh_flags,
                        .sh_offset = narrow.sh_offset,
                        .sh_size = narrow.sh_size,
                        .sh_link = narrow.sh_link,
                        .sh_addralign = narrow.sh_addralign};
}

/* Counts too large for the file's header are in the null section's. */
void elf_read_split_sections(Object *object, Text file) {
    Elf64_Ehdr header = read_file_header(object, file);
    Elf64_Shdr null = read_section_header(object, file, 0);
    uint64_t count = header.e_shnum ? header.e_shnum : null.sh_size;
    Elf64_Shdr names =
        read_section_header(object, file, header.e_shstrndx == SHN_XINDEX ? null.sh_link : header.e_shstrndx);
    for (uint64_t i = 1; i < count; i++) {
        Elf64_Shdr found = read_section_header(object, file, i);
        Text rest = part_of(object, file, names.sh_offset + found.sh_name, names.sh_size - found.sh_name);
        Text name = text_split(&rest, '\0');
        if (!text_starts_with(name, ".debug_") || !text_contains(name, ".dwo")) continue;
        Section section = {.spec = {.name = name, .flags = SECTION_EXCLUDED}, .alignment = MAX(found.sh_addralign, 1)};
        if (found.sh_flags & SHF_COMPRESSED) section.spec.flags |= SECTION_COMPRESSED;
        set_contents(object->arena, &section, part_of(object, file, found.sh_offset, found.sh_size));
        PUSH(object->arena, object->sections, section);
    }
}
