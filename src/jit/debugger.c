/* Tells debuggers of code, by the object files in a list that gdb reads.
 *
 * A module with debug information has a file of its own. Such a file would take more memory than all else of a small
 * module, so the others of a region share a "listing": one file that names their symbols and says how to unwind them.
 *
 *     | ELF header | section headers | .symtab    room | .strtab    room | .eh_frame    room |
 *
 * It grows in place, and the debugger is told to read it again. */
#include "jit/internal.h"
#include "support/system.h"

#include <elf.h>
#include <stdlib.h>

/* gdb stops in the function, and reads the list. It finds both by these names, so they are the library's only
 * exports beyond the API. They are weak since another JIT in the program may have them too. */
typedef struct DebuggerList {
    uint32_t version, action;
    DebuggerEntry *relevant, *first;
} DebuggerList;

enum { DEBUGGER_ADD = 1, DEBUGGER_REMOVE };

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*) */
SEEN_BY_DEBUGGERS DebuggerList __jit_debug_descriptor = {.version = 1};
SEEN_BY_DEBUGGERS NEVER_INLINE void __jit_debug_register_code(void) { __asm__ volatile("" ::: "memory"); }
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */

/* The caller holds the lock of shared state. */
static void notify_debugger(DebuggerEntry *entry, uint32_t action) {
    __jit_debug_descriptor.relevant = entry;
    __jit_debug_descriptor.action = action;
    __jit_debug_register_code();
}

static void add_debugger_entry(DebuggerEntry *entry) {
    lock_shared_state();
    entry->previous = NULL;
    entry->next = __jit_debug_descriptor.first;
    if (entry->next) entry->next->previous = entry;
    __jit_debug_descriptor.first = entry;
    notify_debugger(entry, DEBUGGER_ADD);
    unlock_shared_state();
}

static void remove_debugger_entry(DebuggerEntry *entry) {
    lock_shared_state();
    if (entry->next) entry->next->previous = entry->previous;
    if (entry->previous)
        entry->previous->next = entry->next;
    else
        __jit_debug_descriptor.first = entry->next;
    notify_debugger(entry, DEBUGGER_REMOVE);
    unlock_shared_state();
}

/* Of the loaded sections, only the unwinder's table keeps its bytes. The sections of `object` are changed to match. */
void describe_to_debugger(JitCode *code, Object *object) {
    FOR_EACH(section, object->sections) {
        if (!(section->spec.flags & SECTION_LOADED)) continue;
        section->relocations.count = 0;
        if (section->spec.type != SECTION_UNWIND_TABLE)
            section->spec.type = SECTION_ZEROS;
        else
            FOR_EACH(piece, section->pieces)
                ((Piece *)*piece)->bytes = place_of(code, section->address) + (*piece)->offset;
    }
    Text file = arena_join(&code->arena, write_object(object));
    DebuggerEntry entry = {.file = (char *)file.data, .size = file.size};
    code->debugger_entry = arena_copy(&code->arena, &entry, sizeof entry);
    add_debugger_entry(code->debugger_entry);
}

/* A listing's sections. The first two stand for the region's parts, and have no bytes in the file. */
enum { LISTED_CODE = 1, LISTED_DATA, LISTED_SYMBOLS, LISTED_NAMES, LISTED_FRAMES, LISTED_SECTIONS };
static const char section_names[] = "\0.text\0.bss\0.symtab\0.strtab\0.eh_frame";

typedef struct Listing {
    Elf64_Ehdr header;
    Elf64_Shdr sections[LISTED_SECTIONS];
} Listing;

static Listing empty_listing(const JitRegion *region, const Target *target) {
    const Pages *pages = &region->pages;
    Listing listing = {.header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                                  .e_type = ET_REL,
                                  .e_machine = target->platform->relocations->machine,
                                  .e_version = EV_CURRENT,
                                  .e_shoff = offsetof(Listing, sections),
                                  .e_ehsize = sizeof(Elf64_Ehdr),
                                  .e_shentsize = sizeof(Elf64_Shdr),
                                  .e_shnum = LISTED_SECTIONS,
                                  .e_shstrndx = LISTED_NAMES}};
    Elf64_Shdr *sections = listing.sections;
    sections[LISTED_CODE] = (Elf64_Shdr){.sh_type = SHT_NOBITS,
                                         .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                                         .sh_addr = (uintptr_t)pages->start,
                                         .sh_size = pages->sealed_size};
    sections[LISTED_DATA] = (Elf64_Shdr){.sh_type = SHT_NOBITS,
                                         .sh_flags = SHF_ALLOC | SHF_WRITE,
                                         .sh_addr = (uintptr_t)pages->start + pages->sealed_size,
                                         .sh_size = pages->size - pages->sealed_size};
    sections[LISTED_SYMBOLS] =
        (Elf64_Shdr){.sh_type = SHT_SYMTAB, .sh_link = LISTED_NAMES, .sh_info = 1, .sh_entsize = sizeof(Elf64_Sym)};
    sections[LISTED_NAMES].sh_type = SHT_STRTAB;
    sections[LISTED_FRAMES].sh_type = SHT_PROGBITS;
    for (unsigned i = 1; i < LISTED_SECTIONS; i++)
        sections[i].sh_name = sections[i - 1].sh_name + (uint32_t)strlen(section_names + sections[i - 1].sh_name) + 1;
    return listing;
}

static bool can_take(const DebuggerEntry *entry, const Buffer *added) {
    const Elf64_Shdr *sections = ((const Listing *)entry->file)->sections;
    for (unsigned i = LISTED_SYMBOLS; i < LISTED_SECTIONS; i++) {
        uint64_t end = i + 1 < LISTED_SECTIONS ? sections[i + 1].sh_offset : entry->size;
        if (sections[i].sh_offset + sections[i].sh_size + added[i].count > end) return false;
    }
    return true;
}

/* Returns a copy with room for what is added, and for half as much again as it has. The caller frees its file. */
static DebuggerEntry enlarge(Trap *trap, const Listing *old, const Buffer *added) {
    Listing listing = *old;
    uint64_t size = sizeof listing;
    for (unsigned i = LISTED_SYMBOLS; i < LISTED_SECTIONS; i++) {
        listing.sections[i].sh_offset = size;
        size += align_up(listing.sections[i].sh_size * 3 / 2 + added[i].count, sizeof(uint64_t));
    }
    char *file = calloc(1, size);
    if (!file) fail(trap, "out of memory");
    memcpy(file, &listing, sizeof listing);
    for (unsigned i = LISTED_SYMBOLS; i < LISTED_SECTIONS; i++)
        memcpy(file + listing.sections[i].sh_offset, (const char *)old + old->sections[i].sh_offset,
               old->sections[i].sh_size);
    return (DebuggerEntry){.file = file, .size = size};
}

static void list_symbols(Buffer *added, const Listing *listing, const Object *object) {
    FOR_EACH(symbol, object->symbols) {
        bool is_named = symbol->type == SYMBOL_FUNCTION || symbol->type == SYMBOL_VARIABLE ||
                        (symbol->type == SYMBOL_UNTYPED && symbol->binding != BINDING_LOCAL);
        if (!is_named || !symbol->name.size || !symbol->section || symbol->section == COMMON_SECTION) continue;
        const Section *section = &object->sections.items[symbol->section - 1];
        if (!(section->spec.flags & SECTION_LOADED)) continue;
        uint64_t address = section->address + symbol->value;
        uint16_t part = address < listing->sections[LISTED_DATA].sh_addr ? LISTED_CODE : LISTED_DATA;
        Elf64_Sym listed = {.st_name = (uint32_t)listing->sections[LISTED_NAMES].sh_size + added[LISTED_NAMES].count,
                            .st_info =
                                ELF64_ST_INFO(STB_GLOBAL, symbol->type == SYMBOL_VARIABLE ? STT_OBJECT : STT_FUNC),
                            .st_shndx = part,
                            .st_value = address - listing->sections[part].sh_addr,
                            .st_size = symbol->size};
        put_bytes(&added[LISTED_SYMBOLS], &listed, sizeof listed);
        put_text(&added[LISTED_NAMES], symbol->name);
        put_byte(&added[LISTED_NAMES], 0);
    }
}

/* The one CIE is at the section's start. It has no augmentation, so addresses are whole. */
static void list_frames(Buffer *out, const Listing *listing, const Frames *frames) {
    enum { FIELD_SIZE = 4 };
    FOR_EACH(frame, frames->all) {
        Text instructions = frame->unit->unwind_instructions;
        put_little(out, FIELD_SIZE + 2 * sizeof(uint64_t) + align_up(instructions.size, FIELD_SIZE), FIELD_SIZE);
        put_little(out, listing->sections[LISTED_FRAMES].sh_size + out->count, FIELD_SIZE);
        put_little(out, frame->start, sizeof(uint64_t));
        put_little(out, frame->unit->symbol_size, sizeof(uint64_t));
        put_text(out, instructions);
        put_padding(out, FIELD_SIZE);
    }
}

void list_for_debugger(JitCode *code, const Object *object, const Frames *frames) {
    DebuggerEntry *entry = &code->room.region->listing;
    Buffer added[LISTED_SECTIONS];
    for (unsigned i = LISTED_SYMBOLS; i < LISTED_SECTIONS; i++) added[i] = (Buffer){.arena = object->arena};
    Listing empty;
    Listing *listing = (Listing *)entry->file;
    if (!listing) {
        empty = empty_listing(code->room.region, object->module->target);
        listing = &empty;
        put_zeros(&added[LISTED_SYMBOLS], sizeof(Elf64_Sym));
        put_bytes(&added[LISTED_NAMES], section_names, sizeof section_names);
        put_cie(&added[LISTED_FRAMES], object->module->target, "", (Text){0});
    }
    uint32_t first = (uint32_t)MAX(listing->sections[LISTED_SYMBOLS].sh_size / sizeof(Elf64_Sym), 1);
    list_symbols(added, listing, object);
    list_frames(&added[LISTED_FRAMES], listing, frames);

    /* Other threads change the entry's links for as long as it is in the list, so those are not read here. */
    DebuggerEntry next = {.file = entry->file, .size = entry->size};
    if (!entry->file || !can_take(entry, added)) next = enlarge(code->jit->trap, listing, added);
    assert(next.file);
    if (entry->file) remove_debugger_entry(entry);
    if (entry->file != next.file) free(entry->file);
    *entry = next;
    Elf64_Shdr *sections = ((Listing *)entry->file)->sections;
    for (unsigned i = LISTED_SYMBOLS; i < LISTED_SECTIONS; i++) {
        if (added[i].count)
            memcpy(entry->file + sections[i].sh_offset + sections[i].sh_size, added[i].items, added[i].count);
        sections[i].sh_size += added[i].count;
    }
    code->first_listed = first;
    code->listed_count = (uint32_t)(sections[LISTED_SYMBOLS].sh_size / sizeof(Elf64_Sym)) - first;
    add_debugger_entry(entry);
}

/* A symbol of all zeros is undefined, and a debugger passes over it. */
void withdraw_from_debugger(JitCode *code) {
    if (code->debugger_entry) remove_debugger_entry(code->debugger_entry);
    if (!code->listed_count || code->jit->is_ending) return;
    DebuggerEntry *entry = &code->room.region->listing;
    remove_debugger_entry(entry);
    char *symbols = entry->file + ((Listing *)entry->file)->sections[LISTED_SYMBOLS].sh_offset;
    memset(symbols + code->first_listed * sizeof(Elf64_Sym), 0, code->listed_count * sizeof(Elf64_Sym));
    add_debugger_entry(entry);
}

void withdraw_listing(JitRegion *region) {
    if (region->listing.file) remove_debugger_entry(&region->listing);
    free(region->listing.file);
}
