/* Picks the reader for the input, and lays out the module's types once the target is known. */
#include "import/read.h"
#include "machine/target.h"

#include <assert.h>

/* Whether the data layout gives the address space pointers of another size than the usual ones. */
static bool has_own_pointer_size(const Module *module, uint64_t address_space) {
    uint64_t usual = 64;
    uint64_t own = 0;
    for (Text rest = module->layout_string; rest.size;) {
        Text item = text_split(&rest, '-');
        if (!text_strip(&item, "p")) continue;
        uint64_t space = 0;
        text_to_number(text_split(&item, ':'), 10, &space);
        if (!space || space == address_space) text_to_number(text_split(&item, ':'), 10, space ? &own : &usual);
    }
    return own && own != usual;
}

/* As in llc, most address spaces are plain memory. Those of __ptr32 have 32 bits even where no layout says so. */
SourceType *pointer_type(Arena *arena, const Module *module, uint64_t address_space) {
    if (!address_space) return module->pointer;
    enum { SIGNED_32_SPACE = 270, UNSIGNED_32_SPACE, SPACE_COUNT = 1 << 24 };
    bool is_short = address_space == SIGNED_32_SPACE || address_space == UNSIGNED_32_SPACE;
    if (address_space < SPACE_COUNT && !is_short && !has_own_pointer_size(module, address_space)) {
        uint64_t segment = address_space - FIRST_SEGMENT_SPACE;
        return segment < SEGMENT_COUNT ? module->segment_pointers[segment] : module->pointer;
    }
    return refused_type(arena,
                        arena_format(arena, "a pointer in addrspace(%llu)", (unsigned long long)address_space).data);
}

void place_in_address_space(const Module *module, Global *global, uint64_t address_space) {
    if (!address_space) return;
    SourceType *type = pointer_type(module->arena, module, address_space);
    if (type->type == TYPE_REFUSED || (segment_of(type->type) && global->kind == GLOBAL_FUNCTION))
        global->refused = "this address space";
    else
        ((Constant *)global->address)->type = type;
}

/* Bare, or within the wrapper that Apple's tools write. */
static bool is_bitcode(Text input) {
    return text_starts_with(input, "BC\xc0\xde") || text_starts_with(input, "\xde\xc0\x17\x0b");
}

static void check_is_text(Trap *trap, Text input) {
    if (!input.size) fail(trap, "the input is empty");
    bool has_utf16_mark = text_starts_with(input, "\xff\xfe") || text_starts_with(input, "\xfe\xff");
    bool starts_with_wide_character = input.size > 1 && (input.data[0] == 0) != (input.data[1] == 0);
    if (has_utf16_mark || starts_with_wide_character)
        fail(trap, "the input looks like UTF-16 or a binary file; lathe reads bitcode, or text in UTF-8");
    if (text_starts_with(input, "\177ELF"))
        fail(trap, "the input is an ELF file, not LLVM IR; compile it with -emit-llvm");
    if (text_starts_with(input, "BC") && input.size < 4) fail(trap, "the bitcode is truncated");
}

/* Before the target is known, pointers have no width. Where it has no segments, theirs are plain memory too. */
static void give_pointers_width(Module *module, TypeVector *types) {
    module->pointer->type = SCALAR_TYPE((Type)KIND_POINTER, module->layout.pointer_bits);
    for (unsigned i = 0; i < SEGMENT_COUNT; i++) {
        Type *type = &module->segment_pointers[i]->type;
        *type =
            module->target->platform->segment_assembly ? *type | module->layout.pointer_bits : module->pointer->type;
    }
    FOR_EACH(type, *types)
        if (is_vector((*type)->type) && is_pointer((*type)->type))
            (*type)->type = with_element((*type)->type, module->pointer->type);
}

void read_module(Module *module, void (*choose_target)(Module *module, void *context), void *context) {
    Arena *arena = module->arena;
    TypeVector types = {0};
    module->pointer = simple_type(arena, SCALAR_TYPE(KIND_POINTER, 0));
    PUSH(arena, types, module->pointer);
    for (unsigned i = 0; i < SEGMENT_COUNT; i++) {
        module->segment_pointers[i] = simple_type(arena, SCALAR_TYPE(KIND_POINTER + 1 + i, 0));
        PUSH(arena, types, module->segment_pointers[i]);
    }
    if (is_bitcode(module->input)) {
        read_bitcode_module(module, &types);
    } else {
        check_is_text(arena->trap, module->input);
        read_text_module(module, &types);
    }
    arena->trap->position = NULL;
    choose_target(module, context);
    assert(module->reader && module->layout.pointer_bits);
    give_pointers_width(module, &types);
    FOR_EACH(type, types) lay_out_type(arena, &module->layout, *type);
}

void refuse_metadata(Trap *trap, Text kind) { fail(trap, "the metadata !%.*s is not supported", TEXT_ARG(kind)); }

void refuse_funclets(Trap *trap) {
    fail(trap, "Windows exception handling (catchswitch, catchpad, cleanuppad) is not supported");
}
