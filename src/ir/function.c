#include "ir/function.h"

Function *new_function(Arena *arena, const Module *module, GlobalId id) {
    Function *function = NEW(arena, Function);
    function->arena = arena;
    function->trap = arena->trap;
    function->module = module;
    function->id = id;
    function->global = module_global(module, id);
    function->features = function->global->options->features;
    function->optimizes =
        module->optimizes && function->global->attributes && !(function_flags(function) & (ATTR_OPTNONE | ATTR_NAKED));
    function->address_type = int_type(module->layout.pointer_bits);
    RESERVE(arena, function->lists, 32);
    RESERVE(arena, function->slots, 24);
    PUSH(arena, function->moves, (PhiMove){0});
    while (function->slots.count < FIRST_LOCAL_SLOT) add_slot(function, 0, 1, SLOT_PLAIN);
    return function;
}

uint32_t add_list(Function *function, const Value *values, uint32_t count) {
    RESERVE(function->arena, function->lists, count);
    uint32_t first = function->lists.count;
    for (uint32_t i = 0; i < count; i++) function->lists.items[first + i] = values[i];
    function->lists.count += count;
    return first;
}

SlotId add_slot(Function *function, uint64_t size, uint64_t alignment, SlotKind kind) {
    PUSH(function->arena, function->slots,
         (Slot){.size = size, .alignment = (uint32_t)alignment, .kind = (uint8_t)kind});
    return function->slots.count - 1;
}

void add_phi_move(Function *function, BlockId block, Value phi, Value value) {
    PUSH(function->arena, function->moves, (PhiMove){phi, value, block_of(function, block)->moves});
    block_of(function, block)->moves = function->moves.count - 1;
}

Ref name_ref(Function *function, Text name) {
    uint32_t *known = map_slot(function->arena, &function->name_indices, name);
    if (!*known) {
        PUSH(function->arena, function->names, name);
        *known = function->names.count;
    }
    return (Ref){.kind = REF_NAME, .owner = function->id, .index = *known - 1};
}

uint32_t exception_type_id(Function *function, Ref type) {
    Text key = arena_text(function->arena, (Text){(const char *)&type, sizeof type});
    uint32_t *known = map_slot(function->arena, &function->exception_type_ids, key);
    if (!*known) {
        PUSH(function->arena, function->exception_types, type);
        *known = function->exception_types.count;
    }
    return *known;
}

static int eight_times_log2(uint64_t x) {
    unsigned whole = floor_log2(x);
    return (int)(8 * whole + (x << (63 - whole) >> 60 & 7));
}

uint8_t encode_odds(uint64_t for_it, uint64_t against) {
    int odds = 128 + eight_times_log2(for_it) - eight_times_log2(against);
    return (uint8_t)MAX(MIN(odds, 255), 1);
}

float likelihood_of(uint8_t odds) {
    float scaled = (float)((8 + odds % 8) * ((uint64_t)1 << odds / 8));
    return scaled / (scaled + (8 << 16));
}
