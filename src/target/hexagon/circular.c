/* Lowers the intrinsics that access memory and then step their address around a circular buffer, or through one in
 * bit-reversed order. The CPU does that with a *modifier* in a control register, which lathe does not allocate. So each
 * becomes an ordinary access, and arithmetic that gives the same next address. A circular buffer's modifier is:
 *
 *     bit  31..28      27..24   23..17     16..0
 *          step, high  K        step, low  length in bytes
 *
 * Where K is 0 the buffer's start is an argument. Otherwise it is the address, rounded down to 2^(K + 2) bytes.
 *
 * The intrinsics, where `out` is the place for a load's results. In the first three, that is the value and the next
 * address; in the last, it is the value alone:
 *
 *     L2.loadr*.pci(address, step, modifier, start, out)    S2.storer*.pci(address, step, modifier, value, start)
 *     L2.loadr*.pcr(address, modifier, start, out)          S2.storer*.pcr(address, modifier, value, start)
 *     L2.loadr*.pbr(address, step, out)                     S2.storer*.pbr(address, value, step)
 *     circ.ld*(address, out, modifier, step)                circ.st*(address, value, modifier, step)
 */
#include "legalize/rules.h"
#include "target/hexagon/hexagon.h"

enum { LENGTH_BITS = 17, LOW_STEP_BITS = 7, K_SHIFT = 24, K_BITS = 4, HIGH_STEP_SHIFT = 28, LEAST_LENGTH = 4 };

/* A call, with its arguments by what they are for. Each is 0 where there is none. */
typedef struct Stepping {
    Value address, step, modifier, start, value, out;
    Type element;
    Op extension;       /* of a load */
    bool is_upper_half; /* of the value, which is stored */
} Stepping;

/* `letters` ends the intrinsic's name for the access, as in "ub". */
static void read_element(Stepping *call, Text letters) {
    call->extension = text_strip(&letters, "u") ? OP_ZEXT : OP_SEXT;
    call->is_upper_half = is_word_of("f hhi", letters);
    call->element = TYPE_I16;
    if (text_is(letters, "b")) call->element = TYPE_I8;
    if (is_word_of("i w", letters)) call->element = TYPE_I32;
    if (text_is(letters, "d")) call->element = TYPE_I64;
}

static Type register_type(const Stepping *call) { return call->element == TYPE_I64 ? TYPE_I64 : TYPE_I32; }

/* `roles` has a letter for each argument after the address. False where the arguments do not fit it. */
static bool sort_arguments(Builder *b, const Inst *inst, const Value *arguments, const char *roles, Stepping *call) {
    if (inst->count != 1 + strlen(roles) || type_of(b, arguments[0]) != TYPE_I32) return false;
    call->address = arguments[0];
    for (uint32_t i = 1; i < inst->count; i++) {
        char role = roles[i - 1];
        if (type_of(b, arguments[i]) != (role == 'v' ? register_type(call) : TYPE_I32)) return false;
        switch (role) {
        case 's': call->step = arguments[i]; break;
        case 'm': call->modifier = arguments[i]; break;
        case 'b': call->start = arguments[i]; break;
        case 'v': call->value = arguments[i]; break;
        default: call->out = arguments[i];
        }
    }
    return true;
}

static Value field_of(Builder *b, Value x, unsigned shift, unsigned bits) {
    return build_with_int(b, OP_AND, build_with_int(b, OP_LSHR, x, shift), (int64_t)low_mask(bits));
}

/* The modifier's step is signed, and counts in elements. */
static Value step_of_modifier(Builder *b, const Stepping *call) {
    Value high = build_with_int(b, OP_SHL, build_with_int(b, OP_ASHR, call->modifier, HIGH_STEP_SHIFT), LOW_STEP_BITS);
    Value elements = build_binary(b, OP_OR, high, field_of(b, call->modifier, LENGTH_BITS, LOW_STEP_BITS));
    return build_with_int(b, OP_MUL, elements, type_bits(call->element) / 8);
}

static Value next_in_circle(Builder *b, const Stepping *call) {
    Value length = field_of(b, call->modifier, 0, LENGTH_BITS);
    Value k = field_of(b, call->modifier, K_SHIFT, K_BITS);
    Value upper_bits = build_binary(b, OP_SHL, build_int(b, TYPE_I32, -LEAST_LENGTH), k);
    Value start = build_binary(b, OP_AND, call->address, upper_bits);
    Value end = build_binary(b, OP_OR, start, length);
    if (call->start) {
        Value has_no_k = build_compare_int(b, ICMP_EQ, k, 0);
        Value is_given = build_binary(b, OP_AND, has_no_k, build_compare_int(b, ICMP_UGE, length, LEAST_LENGTH));
        start = build_select(b, is_given, call->start, start);
        end = build_select(b, is_given, build_binary(b, OP_ADD, call->start, length), end);
    }
    Value next = build_binary(b, OP_ADD, call->address, call->step ? call->step : step_of_modifier(b, call));
    Value is_before = build_compare(b, ICMP_ULT, next, start);
    Value is_past = build_compare(b, ICMP_UGE, next, end);
    Value from_below = build_select(b, is_before, build_binary(b, OP_ADD, next, length), next);
    return build_select(b, is_past, build_binary(b, OP_SUB, next, length), from_below);
}

/* The address with its low 16 bits in reverse. */
static Value reversed(Builder *b, Value address) {
    Value low = build_with_int(b, OP_LSHR, build_unary(b, OP_BITREVERSE, address), 16);
    return build_binary(b, OP_OR, build_with_int(b, OP_AND, address, ~(int64_t)UINT16_MAX), low);
}

/* The letters for sort_arguments, as the table at the top has them. `mode` is empty for its last line. */
static const char *roles_of(Text mode, bool loads) {
    if (text_is(mode, "pci")) return loads ? "smbo" : "smvb";
    if (text_is(mode, "pcr")) return loads ? "mbo" : "mvb";
    if (text_is(mode, "pbr")) return loads ? "so" : "vs";
    return loads ? "oms" : "vms";
}

bool hex_lower_circular(Builder *b, const Inst *inst, const Value *arguments, Value *result) {
    Text name = text_of(operation_name(target_of(b->function), inst->op));
    if (!text_strip(&name, "llvm.hexagon.")) return false;
    bool gives_pair = text_strip(&name, "L2.loadr");
    bool loads = gives_pair || text_strip(&name, "circ.ld");
    if (!loads && !text_strip(&name, "S2.storer") && !text_strip(&name, "circ.st")) return false;
    Stepping call = {0};
    read_element(&call, text_split(&name, '.'));
    if (!sort_arguments(b, inst, arguments, roles_of(name, loads), &call)) return false;
    if (inst->type != (gives_pair ? TYPE_VOID : TYPE_I32)) return false;

    Access access = aligned_to(type_bits(call.element) / 8);
    Value place = call.modifier ? call.address : reversed(b, call.address);
    Value next = call.modifier ? next_in_circle(b, &call) : build_binary(b, OP_ADD, call.address, call.step);
    *result = gives_pair ? 0 : next;
    if (!loads) {
        Value value = call.is_upper_half ? build_with_int(b, OP_LSHR, call.value, 16) : call.value;
        build_store(b, build_convert(b, OP_TRUNC, call.element, value), place, 0, access);
        return true;
    }
    Value loaded = build_load(b, call.element, place, 0, access);
    if (gives_pair) {
        Type type = register_type(&call);
        build_store(b, build_convert(b, call.extension, type, loaded), call.out, 0, TEMPORARY_ACCESS);
        build_store(b, next, call.out, type_bits(type) / 8, TEMPORARY_ACCESS);
    } else {
        build_store(b, loaded, call.out, 0, access);
    }
    return true;
}
