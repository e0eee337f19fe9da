/* The GNU property note. The linker turns a protection on only where every object's note lists it. */
#include "object/elf_format.h"

#include <elf.h>

/* Every target that has the property numbers its bits so. */
enum { MARKS_BRANCH_TARGETS = 1 << 0, GUARDS_RETURNS = 1 << 1, KEEPS_GUARDED_STACK = 1 << 2 };

/* A note that holds one property of one word. */
typedef struct PropertyNote {
    Elf64_Nhdr header;
    char owner[sizeof ELF_NOTE_GNU];
    struct {
        uint32_t type, size, bits, padding;
    } property;
} PropertyNote;

/* The note is a private variable in a section of its own, and so is emitted like any other, as bytes or as text. */
static void add_note_variable(Module *module, const PropertyNote *note) {
    enum { WORDS = sizeof(PropertyNote) / sizeof(uint32_t), NOTE_ALIGNMENT = 8 };
    Arena *arena = module->arena;
    SourceType *type = array_type(arena, simple_type(arena, TYPE_I32), WORDS);
    lay_out_type(arena, &module->layout, type);
    Constant contents = {
        .kind = CONSTANT_BYTES, .count = WORDS, .type = type, .bytes = arena_copy(arena, note, sizeof *note)};

    GlobalId id = add_global(module);
    name_global(module, id, TEXT("gnu.property"));
    Global *variable = module_global(module, id);
    variable->kind = GLOBAL_VARIABLE;
    variable->is_defined = true;
    variable->is_constant = true;
    variable->linkage = LINKAGE_PRIVATE;
    variable->section = TEXT(".note.gnu.property");
    variable->alignment = NOTE_ALIGNMENT;
    variable->type = type;
    variable->value = arena_copy(arena, &contents, sizeof contents);
    PUSH(arena, module->order, id);
}

void elf_note_protections(Module *module, Protections protections) {
    uint32_t type = module->target->platform->relocations->feature_property;
    uint32_t bits = 0;
    if (protections.marks_branch_targets) bits |= MARKS_BRANCH_TARGETS;
    if (protections.guards_returns) bits |= GUARDS_RETURNS;
    if (protections.keeps_guarded_stack) bits |= KEEPS_GUARDED_STACK;
    if (!type || !bits) return;
    PropertyNote note = {
        .header = {.n_namesz = sizeof note.owner, .n_descsz = sizeof note.property, .n_type = NT_GNU_PROPERTY_TYPE_0},
        .owner = ELF_NOTE_GNU,
        .property = {.type = type, .size = sizeof bits, .bits = bits},
    };
    add_note_variable(module, &note);
}
