/* Addresses that are not simply within 2 GiB of the code: those of the larger code models, and those in a segment.
 *
 *     static, kernel model    movq $x, %d           which extends its sign, and stays right where a kernel is moved
 *     static, far away        movabsq $x, %d
 *     PIC, far away           the GOT's address, plus x@GOTOFF; or the word at that plus x@GOT
 */
#include "select/selector.h"
#include "target/x86_64/x86.h"

/* Whether the linker accepts the symbol's distance from the GOT, which it does only if nothing can replace it. */
static bool is_bound_by_linker(const Module *module, const Global *global) {
    return is_near(global) && (module->is_pie || has_local_linkage(global) || global->visibility != VISIBILITY_DEFAULT);
}

void x86_select_symbol(Selector *s, const Inst *symbol) {
    const Module *module = s->function->module;
    const Global *global = symbol->ref.kind == REF_GLOBAL ? module_global(module, symbol->ref.owner) : NULL;
    bool is_spread = has_spread_code(module);
    bool is_far_data = global && global->is_far && is_near(global);
    unsigned op = X86_MOV64;
    unsigned modifier = 0;
    if (has_kernel_addresses(s->function) && !is_far_data) {
        op = X86_MOV64_S;
    } else if (symbol->attribute == ACCESS_DIRECT) {
        op = X86_LEA64;
    } else if (!is_spread && !is_far_data) {
        modifier = global && global->is_tagged ? MODIFIER_GOT_KEPT : MODIFIER_GOT;
    } else if (!module->is_pic) {
        op = X86_MOV64_I;
    } else {
        op = X86_FAR_ADDRESS;
        modifier = global && is_bound_by_linker(module, global) ? MODIFIER_GOTOFF : MODIFIER_GOT_OFFSET;
    }
    MInst *inst = emit(s, op);
    inst->reg[0] = s->result;
    set_reference(inst, symbol, modifier);
    if (op == X86_FAR_ADDRESS) inst->reg[1] = new_reg(s, CLASS_GPR64);
}

/* The result is at, or with X86_MOV64 is loaded from, the sum of the two registers. The flags stay as they are. */
static void emit_with_sum(Emitter *e, unsigned op, const MInst *pair) {
    MInst sum = blank_inst(op);
    sum.phys[0] = sum.phys[BASE_SLOT] = pair->phys[0];
    sum.phys[INDEX_SLOT] = pair->phys[1];
    emit_inst(e, &sum);
}

void x86_expand_far_address(Emitter *e, const MInst *inst) {
    MInst here = blank_inst(X86_LEA64);
    here.phys[0] = inst->phys[0];
    here.ref = label_here(e);
    uint32_t start = e->piece->bytes.count;
    emit_inst(e, &here);

    MInst distance = blank_inst(X86_MOV64_I);
    distance.phys[0] = inst->phys[1];
    if (e->as_text) {
        leave_intel_syntax(e);
        put_string(&e->text, "\tmovabsq $_GLOBAL_OFFSET_TABLE_-");
        print_symbol(e, &e->text, here.ref);
        put_format(&e->text, ", %%%s\n", x86_sized_register_name(inst->phys[1], 64));
    } else {
        emit_inst(e, &distance);
        uint32_t field = e->piece->bytes.count - (uint32_t)sizeof(uint64_t);
        x86_relocate_to_got(e, e->piece->bytes.items + field, field - start);
    }
    emit_with_sum(e, X86_LEA64, inst);

    distance.ref = inst->ref;
    emit_inst(e, &distance);
    emit_with_sum(e, inst->ref.modifier == MODIFIER_GOTOFF ? X86_LEA64 : X86_MOV64, inst);
}

const char *x86_segment_prefix(unsigned segment) {
    static const char prefixes[1 + SEGMENT_COUNT][5] = {"", "%gs:", "%fs:"};
    return prefixes[segment];
}

/* A loop over the bytes at $0, from the last to the first. `load` puts each in al, unless that holds it already. */
static InlineAsm store_each_byte(Arena *arena, unsigned segment, const char *load, Text constraints) {
    const char *loop = "${:private}bytes${:uid}";
    return (InlineAsm){arena_format(arena,
                                    "movq $2, %%rcx; jmp %s.test; %s: %s; movb %%al, %s($0,%%rcx); "
                                    "%s.test: subq $$1, %%rcx; jae %s",
                                    loop, loop, load, x86_segment_prefix(segment), loop, loop),
                       .constraints = constraints};
}

InlineAsm x86_segment_assembly(Arena *arena, SegmentAccess access, unsigned to_segment, unsigned from_segment) {
    static const struct {
        char text[20], constraints[16];
    } single[] = {
        [SEGMENT_LOAD] = {"mov $1, $0", "=r,*m"},
        [SEGMENT_STORE] = {"mov $1, $0", "=*m,r"},
        [SEGMENT_EXCHANGE] = {"xchg $0, $1", "=r,*m,0"},
        [SEGMENT_ADD] = {"lock xadd $0, $1", "=r,*m,0"},
        [SEGMENT_COMPARE_EXCHANGE] = {"lock cmpxchg $3, $1", "={ax},*m,0,r"},
    };
    if (access == SEGMENT_FILL) return store_each_byte(arena, to_segment, "", TEXT("r,{al},r,~{rcx}"));
    if (access != SEGMENT_COPY)
        return (InlineAsm){text_of(single[access].text), .constraints = text_of(single[access].constraints)};
    Text load = arena_format(arena, "movb %s($1,%%rcx), %%al", x86_segment_prefix(from_segment));
    return store_each_byte(arena, to_segment, load.data, TEXT("r,r,r,~{rax},~{rcx}"));
}
