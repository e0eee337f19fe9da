/* Memory is an unknown function of the address, under the writes so far. */
#include "values.h"

Term byte_at(const Side *side, Term address) {
    Term byte = t_function(TEXT("memory"), &address, 1, 8, false);
    FOR_EACH(write, side->writes) byte = t_if(t_eq(write->address, address), write->byte, byte);
    return byte;
}

/* Notes an access to one byte, and returns its address. */
static Term touch(Side *side, Val address, unsigned offset) {
    Term place = t_simplify(t_add(address.bits, t_like(address.bits, offset)));
    side->is_probed = t_either(side->is_probed, t_eq(place, side->probe));
    return place;
}

static Term place_in_cell(Val address) {
    return t_mul(t_zext(address.bits, width_of(address.cell->bits)), t_like(address.cell->bits, 8));
}

/* The spare bits of an i1's byte are zero, where it was stored as one. */
Val load_val(Side *side, Type type, Val address) {
    if (address.cell)
        return val_of(type,
                      t_simplify(t_field(t_lshr(address.cell->bits, place_in_cell(address)), 0, total_bits(type))));
    Term bits = NULL;
    for (unsigned i = 0; i < store_size(type); i++) bits = t_join(byte_at(side, touch(side, address, i)), bits);
    Val loaded = val_of(type, t_field(bits, 0, total_bits(type)));
    if (total_bits(type) % 8)
        side->is_undefined = t_either(side->is_undefined, t_ne(t_zext(loaded.bits, width_of(bits)), bits));
    return loaded;
}

void store_val(Side *side, Val x, Val address) {
    if (address.cell) {
        Term old = address.cell->bits;
        Term place = place_in_cell(address);
        Term covered = t_shl(t_zext(t_like(x.bits, -1), width_of(old)), place);
        address.cell->bits =
            t_simplify(t_or(t_and(old, t_invert(covered)), t_shl(t_zext(x.bits, width_of(old)), place)));
        return;
    }
    for (unsigned i = 0; i < store_size(x.type); i++) {
        Write write = {touch(side, address, i), t_field(t_zext(x.bits, 8 * store_size(x.type)), 8 * i, 8)};
        PUSH(side->arena, side->writes, write);
    }
}

/* What an atomic read-modify-write of that kind stores. Kinds that the table lacks are an unknown function. */
static Val modified(Side *side, Term kind, Val old, Val x) {
    static const uint8_t ops[] = {
        [RMW_ADD] = OP_ADD, [RMW_SUB] = OP_SUB,  [RMW_AND] = OP_AND,  [RMW_NAND] = OP_AND,  [RMW_OR] = OP_OR,
        [RMW_XOR] = OP_XOR, [RMW_MAX] = OP_SMAX, [RMW_MIN] = OP_SMIN, [RMW_UMAX] = OP_UMAX, [RMW_UMIN] = OP_UMIN};
    Term bits = t_if(t_is(kind, RMW_XCHG), x.bits,
                     t_function(TEXT("rmw"), (Term[]){kind, old.bits, x.bits}, 3, width_of(x.bits), false));
    for (int i = RMW_ADD; i < (int)COUNT_OF(ops); i++) {
        Term changed = apply_operation(side, ops[i], NULL, x.type, (Val[]){old, x}).bits;
        bits = t_if(t_is(kind, i), i == RMW_NAND ? t_invert(changed) : changed, bits);
    }
    return val_of(x.type, bits);
}

Val access_memory(Side *side, Op op, Term attribute, Type type, const Val *operands) {
    bool stores = op == OP_STORE || op == OP_ATOMIC_STORE;
    bool is_atomic = op > OP_STORE;
    Val address = stores ? operands[1] : operands[0];
    /* The source may count on alignment: an atomic's size, or 2 to the power of a plain access's attribute. */
    if (side->is_source && (attribute || is_atomic)) {
        Term below =
            is_atomic ? t_like(address.bits, store_size(type) - 1) : t_low_ones(attribute, width_of(address.bits));
        side->is_undefined = t_either(side->is_undefined, t_nonzero(t_and(address.bits, below)));
    }
    if (stores) {
        side->is_undefined = t_either(side->is_undefined, operands[0].poison ? t_nonzero(operands[0].poison) : NULL);
        store_val(side, operands[0], address);
        return (Val){0};
    }
    Val old = load_val(side, type, address);
    if (op == OP_RMW) store_val(side, modified(side, attribute, old, operands[1]), address);
    if (op == OP_CMPXCHG)
        store_val(side, val_of(type, t_if(t_eq(old.bits, operands[1].bits), operands[2].bits, old.bits)), address);
    return old;
}
