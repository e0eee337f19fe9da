/* For the optimizing tier: a call of memcmp or bcmp on a few bytes, as loads and a comparison. */
#include "legalize/legalizer.h"

#include <assert.h>

/* The most bytes for bcmp, which only tells whether they differ, and for memcmp, which orders them. */
enum { LONGEST_COMPARISON = 32, LONGEST_ORDERING = 8 };
/* The call's operands. */
enum { CALLEE, LEFT_BYTES, RIGHT_BYTES, BYTE_COUNT, OPERAND_COUNT };

/* The name of a function that the module only declares, or nothing for any other callee. */
static Text declared_name(const Function *function, Value callee) {
    const Inst *symbol = inst_of(function, callee);
    if (symbol->op != OP_SYMBOL || symbol->ref.kind != REF_GLOBAL || symbol->imm) return TEXT("");
    const Global *global = module_global(function->module, symbol->ref.owner);
    return global->is_defined ? TEXT("") : global->name;
}

bool compares_few_bytes(const Function *function, const Inst *call) {
    if (call->op != OP_CALL || call->count != OPERAND_COUNT || !function->optimizes || needs_alignment(function) ||
        function_flags(function) & ATTR_OPTSIZE)
        return false;
    const Signature *signature = call->signature;
    const Value *operands = list_of(function, call);
    const Inst *size = inst_of(function, operands[BYTE_COUNT]);
    if (size->op != OP_CONST || size->imm <= 0) return false;
    if (!signature->is_builtin || signature->tail_mark == TAIL_REQUIRED || signature->landing_pad ||
        function->global->options->keeps_memcmp_calls)
        return false;
    if (signature->results.count != 1 || signature->results.items[0].type != TYPE_I32 ||
        signature->arguments.items[0].type != function->address_type ||
        signature->arguments.items[1].type != function->address_type)
        return false;
    Text name = declared_name(function, operands[CALLEE]);
    if (text_is(name, "bcmp")) return size->imm <= LONGEST_COMPARISON;
    return text_is(name, "memcmp") && size->imm <= LONGEST_ORDERING;
}

/* Gives 1 where any bit differs. The last chunk may overlap the one before it. */
static Value find_difference(Builder *b, const Value *operands, uint64_t size) {
    uint64_t width = MIN((uint64_t)1 << floor_log2(size), store_size(TYPE_I64));
    Type type = int_type(8 * (unsigned)width);
    Value differences = build_int(b, type, 0);
    for (uint64_t done = 0; done < size; done += width) {
        uint64_t offset = MIN(done, size - width);
        Value left = build_load(b, type, operands[LEFT_BYTES], offset, aligned_to(1));
        Value right = build_load(b, type, operands[RIGHT_BYTES], offset, aligned_to(1));
        differences = build_binary(b, OP_OR, differences, build_binary(b, OP_XOR, left, right));
    }
    return build_convert(b, OP_ZEXT, TYPE_I32, build_compare_int(b, ICMP_NE, differences, 0));
}

/* Gives -1, 0 or 1. With their bytes swapped, the first byte counts most, so the two compare as numbers. */
static Value find_order(Builder *b, const Value *operands, uint64_t size) {
    assert(size <= LONGEST_ORDERING);
    Type type = int_type(8 * (unsigned)size);
    Type word = size > store_size(TYPE_I32) ? TYPE_I64 : TYPE_I32;
    Value left = build_load(b, type, operands[LEFT_BYTES], 0, aligned_to(1));
    Value right = build_load(b, type, operands[RIGHT_BYTES], 0, aligned_to(1));
    left = build_unary(b, OP_BSWAP, build_convert(b, OP_ZEXT, word, left));
    right = build_unary(b, OP_BSWAP, build_convert(b, OP_ZEXT, word, right));
    Value is_above = build_convert(b, OP_ZEXT, TYPE_I32, build_compare(b, ICMP_UGT, left, right));
    Value is_below = build_convert(b, OP_ZEXT, TYPE_I32, build_compare(b, ICMP_ULT, left, right));
    return build_binary(b, OP_SUB, is_above, is_below);
}

Value compare_bytes(Builder *b, const Value *operands) {
    uint64_t size = (uint64_t)def_of(b, operands[BYTE_COUNT])->imm;
    if (text_is(declared_name(b->function, operands[CALLEE]), "bcmp")) return find_difference(b, operands, size);
    return find_order(b, operands, size);
}
