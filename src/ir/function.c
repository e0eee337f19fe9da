/* Making a function, and adding to its tables. */
#include "ir/function.h"

Function *new_function(Arena *arena, const Module *module, GlobalId id) {
    Function *function = NEW(arena, Function);
    function->arena = function->stage_arena = arena;
    function->trap = arena->trap;
    function->module = module;
    function->id = id;
    function->global = module_global(module, id);
    function->features = function->global->options->features;
    function->optimizes =
        module->optimizes && function->global->attributes && !(function_flags(function) & (ATTR_OPTNONE | ATTR_NAKED));
    function->address_type = int_type(module->layout.pointer_bits);
    enum { USUAL_LIST_ITEMS = 32, USUAL_SLOTS = 24 };
    RESERVE(arena, function->lists, USUAL_LIST_ITEMS);
    RESERVE(arena, function->slots, USUAL_SLOTS);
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

/* Odds are logarithms with three bits after the point. Between two powers of two, they go in a straight line. */
enum { FRACTION_BITS = 3, STEPS_PER_DOUBLING = 1 << FRACTION_BITS, EVEN_ODDS_CODE = 128 };

static int logarithm_in_steps(uint64_t x) {
    unsigned whole = floor_log2(x);
    uint64_t normalized = x << (63 - whole);
    uint64_t fraction = normalized >> (63 - FRACTION_BITS) & low_mask(FRACTION_BITS);
    return (int)((uint64_t)whole * STEPS_PER_DOUBLING + fraction);
}

/* The reverse, times a constant. */
static float power_of_steps(unsigned steps) {
    return (float)((uint64_t)(STEPS_PER_DOUBLING + steps % STEPS_PER_DOUBLING) << steps / STEPS_PER_DOUBLING);
}

uint8_t encode_odds(uint64_t for_it, uint64_t against) {
    int odds = EVEN_ODDS_CODE + logarithm_in_steps(for_it) - logarithm_in_steps(against);
    return (uint8_t)MAX(MIN(odds, UINT8_MAX), 1);
}

float likelihood_of(uint8_t odds) {
    float for_it = power_of_steps(odds);
    return for_it / (for_it + power_of_steps(EVEN_ODDS_CODE));
}
