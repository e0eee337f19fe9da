/* Which types a conversion joins. This needs no solver, so that the reader of replacements does not. */
#include "values.h"

bool converts(Op op, Type from, Type to) {
    if (op == OP_BITCAST) return total_bits(from) == total_bits(to) && from != to;
    if (op == OP_SPLAT) return is_vector(to) && from == element_of(to);
    if (op == OP_PAIR) return converts(OP_LOW, to, from);
    if (op == OP_LOW || op == OP_HIGH)
        return total_bits(from) == 2 * total_bits(to) && is_vector(from) == is_vector(to) &&
               (is_vector(to) ? element_of(from) == element_of(to) : is_int(from) && is_int(to));
    if (is_float(from) != takes_floats(op) || is_float(to) != gives_floats(op)) return false;
    if (op == OP_SIGN_BITS) return is_vector(from) && to == TYPE_I32;
    if (is_vector(from) != is_vector(to) || (is_low_conversion(op) && !is_vector(to))) return false;
    if (op >= OP_FPTRUNC_LOW) return type_lanes(from) <= type_lanes(to) && type_bits(from) > type_bits(to);
    if (is_low_conversion(op)) return type_lanes(from) >= type_lanes(to) && type_bits(from) < type_bits(to);
    if (type_lanes(from) != type_lanes(to)) return false;
    if (op == OP_TRUNC || op == OP_FPTRUNC) return type_bits(from) > type_bits(to);
    if (op == OP_FCMP_MASK) return type_bits(from) == type_bits(to);
    return (op > OP_ANYEXT && op != OP_FPEXT) || type_bits(from) < type_bits(to);
}

bool takes_floats(Op op) {
    return (op >= OP_FADD && op <= OP_MODF) || op == OP_FCMP || op == OP_FCMP_MASK || op == OP_FPTOUI ||
           op == OP_FPTOSI || (op >= OP_FPTRUNC && op <= OP_FPTOSI_SAT) || op == OP_FPEXT_LOW || op == OP_FPTRUNC_LOW ||
           op == OP_FPTOSI_LOW;
}

bool gives_floats(Op op) {
    return (op >= OP_FADD && op <= OP_MODF) || (op >= OP_UITOFP && op <= OP_FPEXT) ||
           (op >= OP_FPEXT_LOW && op <= OP_FPTRUNC_LOW);
}
