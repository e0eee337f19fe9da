/* Lowers AMX's intrinsics on values of the type x86_amx. A value is a kilobyte of rows with no gaps. Each operation
 * becomes inline assembly that configures the tiles that it needs, loads them, and stores its result, so nothing stays
 * in a tile across other code. All of a function's operations share one slot, the *work area*:
 *
 *        0  the configuration: a palette at 0, each tile's bytes in a row from 16, and its rows from 48
 *       64  tile 0, which is also the result
 *     1088  tile 1
 *     2112  tile 2
 */
#include "legalize/rules.h"
#include "target/x86_64/x86.h"

#include <assert.h>

enum { TILE_BYTES = 1024, MOST_TILES = 3, CONFIGURATION_BYTES = 64, WIDTHS_OFFSET = 16, HEIGHTS_OFFSET = 48 };
#define TILE_TYPE vector_of(TYPE_I32, TILE_BYTES / 4)

/* In the text, $0 is the address of the work area. */
#define FIRST_TILE "64($0,$1)"
#define LOAD_THREE "tileloadd " FIRST_TILE ", %tmm0; tileloadd 1088($0,$2), %tmm1; tileloadd 2112($0,$1), %tmm2; "
#define STORE_FIRST "; tilestored %tmm0, " FIRST_TILE

static Value work_area(Builder *b) {
    Function *function = b->function;
    if (!function->target_slot)
        function->target_slot = add_slot(function, CONFIGURATION_BYTES + MOST_TILES * TILE_BYTES, 8, SLOT_PLAIN);
    return build_frame_address(b, function->target_slot, 0);
}

/* Picks palette 1, and leaves every tile unused. */
static void reset_configuration(Builder *b) {
    for (unsigned offset = 0; offset < CONFIGURATION_BYTES; offset += 8) {
        Value area = work_area(b);
        build_store(b, build_int(b, TYPE_I64, offset == 0 ? 1 : 0), area, offset, TEMPORARY_ACCESS);
    }
}

static void configure(Builder *b, unsigned tile, Value rows, Value row_bytes) {
    assert(tile < MOST_TILES);
    build_store(b, row_bytes, work_area(b), WIDTHS_OFFSET + 2 * tile, aligned_to(2));
    build_store(b, build_convert(b, OP_TRUNC, TYPE_I8, rows), work_area(b), HEIGHTS_OFFSET + tile, aligned_to(1));
}

static void put_tile(Builder *b, unsigned tile, Value value) {
    build_store(b, value, work_area(b), CONFIGURATION_BYTES + tile * TILE_BYTES, TEMPORARY_ACCESS);
}

/* Runs the text under the configuration, and returns tile 0 if the operation has a result. In the text, $1 is
 * `row_bytes`, those of tile 0, and $2 and $3 are `second` and `third`. */
static Value run(Builder *b, const Inst *inst, const char *text, Value row_bytes, Value second, Value third) {
    InlineAsm *assembly = NEW(b->function->arena, InlineAsm);
    assembly->text = arena_format(b->function->arena, "ldtilecfg ($0); %s; tilerelease", text);
    assembly->constraints = TEXT("r,r,r,r");
    Value operands[] = {work_area(b), build_convert(b, OP_ZEXT, TYPE_I64, row_bytes), second, third};
    build_assembly(b, assembly, TYPE_VOID, operands, COUNT_OF(operands));
    return inst->type ? build_load(b, TILE_TYPE, work_area(b), CONFIGURATION_BYTES, TEMPORARY_ACCESS) : 0;
}

static Type type_of_letter(char letter) {
    switch (letter) {
    case 'v': return TYPE_VOID;
    case 's': return TYPE_I16;
    case 'l': return TYPE_I64;
    default: assert(letter == 't'); return TILE_TYPE;
    }
}

/* `shape` has the letter of the result's type, and then that of each operand's. */
static bool has_shape(Builder *b, const Inst *inst, const char *shape) {
    if (strlen(shape) != inst->count + 1 || inst->type != type_of_letter(shape[0])) return false;
    for (uint32_t i = 0; i < inst->count; i++)
        if (type_of(b, list_of(b->function, inst)[i]) != type_of_letter(shape[i + 1])) return false;
    return true;
}

/* Adds the product of the last two tiles to the first. `depth` is the bytes in a row of the left factor; the right one
 * has a row for every four of those. */
static Value multiply(Builder *b, const Inst *inst, Text name, const Value *arguments) {
    Value rows = arguments[0], row_bytes = arguments[1], depth = arguments[2];
    const Value *tiles = arguments + 3;
    Value stride = build_convert(b, OP_ZEXT, TYPE_I64, depth);
    reset_configuration(b);
    configure(b, 0, rows, row_bytes);
    configure(b, 1, rows, depth);
    configure(b, 2, build_with_int(b, OP_LSHR, depth, 2), row_bytes);
    for (unsigned tile = 0; tile < MOST_TILES; tile++) put_tile(b, tile, tiles[tile]);
    Text text =
        arena_format(b->function->arena, "%s%.*s %%tmm2, %%tmm1, %%tmm0%s", LOAD_THREE, TEXT_ARG(name), STORE_FIRST);
    return run(b, inst, text.data, row_bytes, stride, stride);
}

/* Loads a tile, or stores the one that is the last argument. */
static Value transfer(Builder *b, const Inst *inst, const Value *arguments) {
    Value rows = arguments[0], row_bytes = arguments[1], address = arguments[2], stride = arguments[3];
    reset_configuration(b);
    configure(b, 0, rows, row_bytes);
    if (inst->type != TYPE_VOID)
        return run(b, inst, "tileloadd ($2,$3), %tmm0" STORE_FIRST, row_bytes, address, stride);
    put_tile(b, 0, arguments[4]);
    return run(b, inst, "tileloadd " FIRST_TILE ", %tmm0; tilestored %tmm0, ($2,$3)", row_bytes, address, stride);
}

/* Between a tile and a vector, which may be shorter. Returns 0 for one that is longer. */
static Value cast(Builder *b, Type type, Value x) {
    unsigned from_bits = total_bits(type_of(b, x));
    if (type == TYPE_VOID || total_bits(type) > 8 * TILE_BYTES || from_bits > 8 * TILE_BYTES) return 0;
    if (total_bits(type) == from_bits) return build_bitcast(b, type, x);
    put_tile(b, 0, x);
    return build_load(b, type, work_area(b), CONFIGURATION_BYTES, TEMPORARY_ACCESS);
}

bool x86_lower_tiles(Builder *b, const Inst *inst, Value *result) {
    Text rest = text_of(operation_name(target_of(b->function), inst->op));
    if (!text_strip(&rest, "llvm.x86.") || !inst->count) return false;
    Text name = text_split(&rest, '.');
    /* Building may move the function's lists. */
    const Value *arguments = arena_copy(b->function->arena, list_of(b->function, inst), inst->count * sizeof(Value));
    if (text_is(name, "cast")) return give_result(result, cast(b, inst->type, arguments[0]));
    if (!text_is(rest, "internal")) return false;

    if (!text_starts_with(name, "tile")) {
        if (!has_shape(b, inst, "tsssttt")) return false;
        *result = multiply(b, inst, name, arguments);
    } else if (text_is(name, "tilezero")) {
        if (!has_shape(b, inst, "tss")) return false;
        *result = build_int(b, TILE_TYPE, 0);
    } else {
        if (!has_shape(b, inst, text_is(name, "tilestored64") ? "vssllt" : "tssll")) return false;
        *result = transfer(b, inst, arguments);
    }
    return true;
}
