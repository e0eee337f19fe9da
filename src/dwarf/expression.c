/* Says in DWARF's expressions where a variable is, or how to compute it. Where that might mislead, it says nothing.
 *
 * DWARF's expressions run on a stack of numbers as wide as an address. LLVM's are the same, but for their operands,
 * which are values of the IR. Each of those becomes the operations that read it from its place. With %5 in register 3:
 *
 *     x = %5          DW_OP_reg3
 *     x = %5 + 4      DW_OP_breg3 0, DW_OP_plus_uconst 4, DW_OP_stack_value
 *
 * The functions that return a bool may have written part of an expression when they fail. The callers at the end of the
 * file take that back. */
#include "dwarf/dwarf.h"
#include "dwarf/trace.h"
#include "mir/effects.h"

typedef struct Translation {
    Summarizer *s; /* null where there are no operands */
    Buffer *out;
    const DebugOperand *operands;
    uint32_t operand_count;
    uint32_t mark;   /* at which the operands are looked for */
    uint32_t *until; /* as for place_at */
    unsigned address_bits;
    bool is_inlined; /* the variable is of an inlined call */
    bool is_narrow;  /* some operand is, so that the upper bits on the stack are not those of the IR */
} Translation;

/* The numbers and the registers below this have opcodes of their own. */
enum { SHORT_FORMS = 32 };

static void put_unsigned(Buffer *out, uint64_t number) {
    if (number < SHORT_FORMS) {
        put_byte(out, DW_OP_LIT0 + (unsigned)number);
        return;
    }
    put_byte(out, DW_OP_CONSTU);
    put_uleb128(out, number);
}

/* Applies `op` to the top of the stack and the number. */
static void put_with(Buffer *out, uint64_t number, unsigned op) {
    put_unsigned(out, number);
    put_byte(out, op);
}

static void put_sum(Buffer *out, int64_t offset) {
    if (offset < 0) put_with(out, -(uint64_t)offset, DW_OP_MINUS);
    if (offset <= 0) return;
    put_byte(out, DW_OP_PLUS_CONSTANT);
    put_uleb128(out, (uint64_t)offset);
}

/* Extends the low bits of the top of the stack to its whole width. */
static void put_extension(Translation *t, uint64_t bits, bool is_signed) {
    if (bits >= t->address_bits) return;
    if (is_signed) {
        put_with(t->out, t->address_bits - bits, DW_OP_SHL);
        put_with(t->out, t->address_bits - bits, DW_OP_SHRA);
    } else {
        put_with(t->out, low_mask(bits), DW_OP_AND);
    }
}

void put_piece(Buffer *out, uint32_t bits) {
    if (bits % 8 == 0) {
        put_byte(out, DW_OP_PIECE);
        put_uleb128(out, bits / 8);
        return;
    }
    put_byte(out, DW_OP_BIT_PIECE);
    put_uleb128(out, bits);
    put_byte(out, 0); /* its offset */
}

/* False, with nothing written, for a register that DWARF has no number for. */
static bool put_register(Summarizer *s, PhysReg reg, unsigned first_short_op, unsigned long_op) {
    int number = s->e->target->platform->dwarf->dwarf_register(reg);
    if (number < 0) return false;
    if (number < SHORT_FORMS) {
        put_byte(&s->expression, first_short_op + (unsigned)number);
    } else {
        put_byte(&s->expression, long_op);
        put_uleb128(&s->expression, (unsigned)number);
    }
    return true;
}

static bool push_register(Summarizer *s, PhysReg reg) {
    if (!put_register(s, reg, DW_OP_BREG0, DW_OP_BREGX)) return false;
    put_byte(&s->expression, 0); /* an offset to add */
    return true;
}

bool describe_register(Summarizer *s, PhysReg reg) { return put_register(s, reg, DW_OP_REG0, DW_OP_REGX); }

/* Pushes an address within a stack slot. */
static void put_slot(Summarizer *s, SlotId slot, int64_t offset) {
    put_byte(&s->expression, DW_OP_FBREG);
    put_sleb128(&s->expression, wrapping_add(s->e->function->slots.items[slot].offset, offset));
}

/* An argument is what its register held on entry, which a debugger learns from the caller. */
static bool put_entry_value(Summarizer *s, Value value) {
    enum { ENTRY = 1, FIRST_ARGUMENT }; /* as Values */
    enum { REGISTER_SIZE = 1 };         /* only a register with a short form will do */
    const Function *function = s->e->function;
    const Inst *entry = inst_of(function, ENTRY);
    uint32_t argument = value - FIRST_ARGUMENT;
    if (!function->optimizes || entry->op != OP_ENTRY || argument >= entry->signature->arguments.count) return false;
    put_byte(&s->expression, function->module->dwarf_version >= 5 ? DW_OP_ENTRY_VALUE : DW_OP_GNU_ENTRY_VALUE);
    put_byte(&s->expression, REGISTER_SIZE);
    uint32_t start = s->expression.count;
    if (!describe_register(s, entry->signature->arguments.items[argument].reg)) return false;
    return s->expression.count == start + REGISTER_SIZE;
}

static bool push_value(Translation *t, const DebugOperand *operand) {
    Summarizer *s = t->s;
    Type held = inst_of(s->e->function, operand->id)->type;
    if (!is_scalar_int(held) || type_bits(held) > t->address_bits) return false;
    Place place = place_at(s->trace, operand->id, t->mark, t->until);
    /* In an inlined frame, gdb computes a value on entry from the registers of the wrong frame. */
    if (place == NO_PLACE) return !t->is_inlined && put_entry_value(s, operand->id);
    if (place < REGISTER_UNITS) return push_register(s, (PhysReg)place);
    put_slot(s, place - REGISTER_UNITS, 0);
    put_bytes(t->out, (uint8_t[]){DW_OP_DEREF_SIZE, (uint8_t)store_size(held)}, 2);
    return true;
}

/* What stands for that operand at the mark, or null. */
static const DebugOperand *choose_operand(Translation *t, uint64_t index) {
    if (index >= t->operand_count) return NULL;
    const DebugOperand *operand = &t->operands[index];
    if (!operand->region) return operand;
    *t->until = MIN(*t->until, t->mark + 1);
    return operand_holding_at(t->s->debug, operand, t->s->trace->marks.items[t->mark].position);
}

static bool push_operand(Translation *t, uint64_t index) {
    const DebugOperand *operand = choose_operand(t, index);
    if (!operand) return false;
    unsigned bits = type_bits(operand->type);
    if (!operand->kind || is_vector(operand->type) || bits > t->address_bits) return false;
    t->is_narrow |= bits < t->address_bits;
    if (operand->kind == DEBUG_NUMBER) {
        uint64_t number = (uint64_t)operand->offset;
        number = operand->is_signed ? (uint64_t)sign_extend(number, bits) : number & low_mask(bits);
        put_unsigned(t->out, number & low_mask(t->address_bits));
        return true;
    }
    if (operand->kind == DEBUG_SLOT && operand->alignment) {
        put_slot(t->s, operand->id, operand->slack);
        put_with(t->out, -(uint64_t)operand->alignment & low_mask(t->address_bits), DW_OP_AND);
        put_sum(t->out, operand->offset);
    } else if (operand->kind == DEBUG_SLOT) {
        put_slot(t->s, operand->id, operand->offset);
    } else {
        if (!push_value(t, operand)) return false;
        put_sum(t->out, operand->offset);
    }
    put_extension(t, bits, operand->is_signed);
    return true;
}

static unsigned argument_count(uint64_t op) {
    if (op == DW_OP_LLVM_CONVERT) return 2;
    return op == DW_OP_CONSTU || op == DW_OP_CONSTS || op == DW_OP_PLUS_CONSTANT || op == DW_OP_DEREF_SIZE ||
           op == DW_OP_LLVM_ARGUMENT;
}

static bool reads_upper_bits(uint64_t op) {
    return op == DW_OP_ABS || op == DW_OP_DIV || op == DW_OP_MOD || op == DW_OP_SHR || op == DW_OP_SHRA ||
           (op >= DW_OP_EQ && op <= DW_OP_NE);
}

/* Whether it means in DWARF what it means in LLVM's expression, and so can be copied. */
static bool is_plain_operation(uint64_t op) {
    return op == DW_OP_DEREF || op == DW_OP_STACK_VALUE || op == DW_OP_OBJECT_ADDRESS ||
           (op >= DW_OP_LIT0 && op < DW_OP_REG0) ||
           (op >= DW_OP_CONSTU && op <= DW_OP_NE && op != DW_OP_PICK && op != DW_OP_XDEREF && op != DW_OP_BRANCH) ||
           op == DW_OP_DEREF_SIZE;
}

static bool put_operation(Translation *t, const uint64_t *op) {
    if (*op == DW_OP_LLVM_ARGUMENT) return push_operand(t, op[1]);
    if (*op == DW_OP_LLVM_CONVERT) {
        put_extension(t, op[1], op[2] == DW_ATE_SIGNED);
        return op[1] <= t->address_bits;
    }
    /* The IR has one operation for the signed remainder and the unsigned one. */
    if (!is_plain_operation(*op) || (t->is_narrow && reads_upper_bits(*op)) || (t->operand_count && *op == DW_OP_MOD))
        return false;
    put_byte(t->out, (unsigned)*op);
    if (*op == DW_OP_CONSTS)
        put_sleb128(t->out, (int64_t)op[1]);
    else if (argument_count(*op))
        put_uleb128(t->out, op[1]);
    return true;
}

static bool translate(Translation *t, DebugExpression expression) {
    for (uint32_t at = 0; at < expression.count; at += 1 + argument_count(expression.ops[at])) {
        bool is_cut_short = argument_count(expression.ops[at]) >= expression.count - at;
        if (is_cut_short) return false;
        if (!put_operation(t, expression.ops + at)) return false;
    }
    return true;
}

bool put_operations(Buffer *out, DebugExpression expression, unsigned address_bits) {
    return translate(&(Translation){.out = out, .address_bits = address_bits}, expression);
}

/* A value that is all in one place is described as that place, and a number too wide for the stack by its bytes. */
static bool put_place(Translation *t, const Binding *binding) {
    Summarizer *s = t->s;
    const DebugOperand *operand = choose_operand(t, 0);
    if (!operand) return false;
    if (operand->kind == DEBUG_NUMBER && !is_vector(operand->type) && type_bits(operand->type) == 64 &&
        t->address_bits < 64) {
        put_bytes(t->out, (uint8_t[]){DW_OP_IMPLICIT_VALUE, 8}, 2);
        put_little(t->out, (uint64_t)operand->offset, 8);
        return true;
    }
    if (operand->kind != DEBUG_VALUE || operand->offset || operand->is_extended || type_bits(operand->type) % 8)
        return false;
    Place place = place_at(s->trace, operand->id, t->mark, t->until);
    const RegClass *class = &s->e->target->registers->classes[s->e->code->classes.items[operand->id]];
    if (place == NO_PLACE || total_bits(operand->type) > 8U * class->spill_size) return false;
    if (place >= REGISTER_UNITS) {
        put_slot(s, place - REGISTER_UNITS, 0);
        return true;
    }
    const Abi *abi = s->e->target->abi;
    if (class->spill_size > abi->preserved_bytes && abi->partly_preserved >> place & 1) return false;
    if (total_bits(operand->type) * class->units <= 8U * class->spill_size) return describe_register(s, (PhysReg)place);
    /* The pieces of a pair cannot be a piece themselves. */
    if (binding->fragment.end != UINT32_MAX) return false;
    for (unsigned unit = 0; unit < class->units; unit++) {
        describe_register(s, (PhysReg)(place + unit));
        put_piece(t->out, 8U * class->spill_size / class->units);
    }
    return true;
}

static bool put_binding(Translation *t, const Binding *binding) {
    DebugExpression expression = binding->expression;
    uint64_t last = 0; /* of the operations; 0 for none */
    bool names_operands = false;
    for (uint32_t at = 0; at < expression.count; at += 1 + argument_count(last)) {
        last = expression.ops[at];
        names_operands |= last == DW_OP_LLVM_ARGUMENT;
    }
    bool is_value = binding->kind == BINDS_VALUE;
    if (is_value && !last && t->operand_count == 1) {
        bool is_placed = put_place(t, binding);
        if (is_placed) return true;
    }
    /* Unless it is computed, a value is in memory at the address that the expression reads last. */
    if (is_value && last && last != DW_OP_STACK_VALUE && last != DW_OP_DEREF) return false;
    if (is_value && last == DW_OP_DEREF) expression.count--;
    /* An expression that names no operand starts with its only one on the stack. */
    bool is_ready = names_operands || push_operand(t, 0);
    if (!is_ready) return false;
    if (!translate(t, expression)) return false;
    if (is_value && !last) put_byte(t->out, DW_OP_STACK_VALUE);
    return true;
}

static Translation translation_at(Summarizer *s, uint32_t mark, uint32_t *until) {
    return (Translation){
        .s = s, .out = &s->expression, .mark = mark, .until = until, .address_bits = s->e->module->layout.pointer_bits};
}

bool describe_binding(Summarizer *s, const Binding *binding, uint32_t mark, uint32_t *until) {
    Translation t = translation_at(s, mark, until);
    t.operands = s->debug->operands.items + binding->first_operand;
    t.operand_count = binding->operand_count;
    t.is_inlined = is_inlined(&s->debug->scopes.items[binding->scope]);
    uint32_t start = s->expression.count;
    if (put_binding(&t, binding)) return true;
    s->expression.count = start;
    return false;
}

bool describe_value(Summarizer *s, const DebugOperand *operand, uint32_t mark) {
    uint32_t until = UINT32_MAX;
    Translation t = translation_at(s, mark, &until);
    t.operands = operand;
    t.operand_count = 1;
    uint32_t start = s->expression.count;
    if (push_operand(&t, 0)) return true;
    s->expression.count = start;
    return false;
}
