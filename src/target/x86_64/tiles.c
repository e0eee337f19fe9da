/* AMX on values of the type x86_amx. A value is a kilobyte of rows with no gaps. Each operation configures the tiles
 * that it needs, loads them, and stores its result, so nothing stays in a tile across other code. */
#include "legalize/rules.h"
#include "target/x86_64/x86.h"

enum { TILE_BYTES = 1024, MOST_TILES = 3, CONFIGURATION_BYTES = 64, WIDTHS_OFFSET = 16, HEIGHTS_OFFSET = 48 };
#define TILE_TYPE vector_of(TYPE_I32, TILE_BYTES / 4)

/* In the text, $0 is the address of the configuration, which the tiles follow. */
#define FIRST_TILE "64($0,$1)"
#define LOAD_THREE "tileloadd " FIRST_TILE ", %tmm0; tileloadd 1088($0,$2), %tmm1; tileloadd 2112($0,$1), %tmm2; "
#define STORE_FIRST "; tilestored %tmm0, " FIRST_TILE

static Value work_area(Builder *b) {
    Function *function = b->function;
    if (!function->target_slot)
        function->target_slot = add_slot(function, CONFIGURATION_BYTES + MOST_TILES * TILE_BYTES, 8, SLOT_PLAIN);
    return build_frame_address(b, function->target_slot, 0);
}

static void configure(Builder *b, unsigned tile, Value rows, Value row_bytes) {
    for (unsigned offset = 0; !tile && offset < CONFIGURATION_BYTES; offset += 8) /* the first byte picks palette 1 */
        build_store(b, build_int(b, TYPE_I64, !offset), work_area(b), offset, TEMPORARY_ACCESS);
    build_store(b, row_bytes, work_area(b), WIDTHS_OFFSET + 2 * tile, aligned_to(2));
    build_store(b, build_convert(b, OP_TRUNC, TYPE_I8, rows), work_area(b), HEIGHTS_OFFSET + tile, aligned_to(1));
}

static void put_tile(Builder *b, unsigned tile, Value value) {
    build_store(b, value, work_area(b), CONFIGURATION_BYTES + tile * TILE_BYTES, TEMPORARY_ACCESS);
}

/* `row_bytes` of the first tile become $1, and the others $2 and $3. */
static Value run(Builder *b, const Inst *inst, const char *text, Value row_bytes, Value second, Value third) {
    InlineAsm *assembly = NEW(b->function->arena, InlineAsm);
    assembly->text = arena_format(b->function->arena, "ldtilecfg ($0); %s; tilerelease", text);
    assembly->constraints = TEXT("r,r,r,r");
    Value operands[] = {work_area(b), build_convert(b, OP_ZEXT, TYPE_I64, row_bytes), second, third};
    build_assembly(b, assembly, TYPE_VOID, operands, COUNT_OF(operands));
    return inst->type ? build_load(b, TILE_TYPE, work_area(b), CONFIGURATION_BYTES, TEMPORARY_ACCESS) : 0;
}

/* `shape` has a letter for the result and for each operand: v is void, s an i16, l an i64 and t a tile. */
static bool has_shape(Builder *b, const Inst *inst, const char *shape) {
    for (uint32_t i = 0; i <= inst->count && shape[i]; i++) {
        Type wanted = shape[i] == 'v' ? TYPE_VOID : shape[i] == 's' ? TYPE_I16 : shape[i] == 'l' ? TYPE_I64 : TILE_TYPE;
        if ((i ? type_of(b, list_of(b->function, inst)[i - 1]) : inst->type) != wanted) return false;
    }
    return strlen(shape) == inst->count + 1;
}

static Value multiply(Builder *b, const Inst *inst, Text name, const Value *x) {
    Value rows = x[0], row_bytes = x[1], depth = x[2], stride = build_convert(b, OP_ZEXT, TYPE_I64, depth);
    configure(b, 0, rows, row_bytes);
    configure(b, 1, rows, depth);
    configure(b, 2, build_with_int(b, OP_LSHR, depth, 2), row_bytes);
    for (unsigned tile = 0; tile < MOST_TILES; tile++) put_tile(b, tile, x[3 + tile]);
    Text text =
        arena_format(b->function->arena, "%s%.*s %%tmm2, %%tmm1, %%tmm0%s", LOAD_THREE, TEXT_ARG(name), STORE_FIRST);
    return run(b, inst, text.data, row_bytes, stride, stride);
}

bool x86_lower_tiles(Builder *b, const Inst *inst, Value *result) {
    Text rest = text_of(operation_name(target_of(b->function), inst->op));
    if (!text_strip(&rest, "llvm.x86.") || !inst->count) return false;
    Text name = text_split(&rest, '.');
    const Value *x = arena_copy(b->function->arena, list_of(b->function, inst), inst->count * sizeof(Value));
    if (text_is(name, "cast")) {
        if (total_bits(inst->type) > 8 * TILE_BYTES || total_bits(type_of(b, x[0])) > 8 * TILE_BYTES || !inst->type)
            return false;
        if (total_bits(inst->type) == total_bits(type_of(b, x[0])))
            return (*result = build_bitcast(b, inst->type, x[0]));
        put_tile(b, 0, x[0]);
        return (*result = build_load(b, inst->type, work_area(b), CONFIGURATION_BYTES, TEMPORARY_ACCESS));
    }
    if (!text_is(rest, "internal")) return false;
    if (text_starts_with(name, "tdp")) return has_shape(b, inst, "tsssttt") && (*result = multiply(b, inst, name, x));
    bool zeroes = text_is(name, "tilezero"), stores = text_is(name, "tilestored64");
    if (!has_shape(b, inst, zeroes ? "tss" : stores ? "vssllt" : "tssll")) return false;
    if (zeroes) return (*result = build_int(b, TILE_TYPE, 0));
    configure(b, 0, x[0], x[1]);
    if (stores) put_tile(b, 0, x[4]);
    *result = run(b, inst,
                  stores ? "tileloadd " FIRST_TILE ", %tmm0; tilestored %tmm0, ($2,$3)"
                         : "tileloadd ($2,$3), %tmm0" STORE_FIRST,
                  x[1], x[2], x[3]);
    return true;
}
