/* list-rows TARGET [COUNT]: prints samples of every row of a target's table, one to a line:
 * its name, its bytes, its assembly, and the register or number that each operand has.
 * With COUNT, a row has that many samples, and they do just what its meaning says: none has a mask or a broadcast. */
#include "code/object_format.h"
#include "driver/targets.h"
#include "evex_options.h"
#include "target/hexagon/hexagon.h"

#include <stdio.h>
#include <stdlib.h>

enum { SAMPLES = 6, ADDRESS_IN_MACHINE = 0x20700 /* of memory, for machine.c */ };

typedef struct Sampler {
    const Target *target;
    uint64_t random;
    bool is_plain;
} Sampler;

static uint64_t next_random(Sampler *sampler, uint64_t limit) {
    sampler->random = sampler->random * 6364136223846793005 + 1442695040888963407;
    return (sampler->random >> 24) % limit;
}

/* No two operands share a register, since some instructions forbid it. */
static PhysReg pick_register(Sampler *sampler, const RegClass *class, RegSet *taken) {
    for (;;) {
        PhysReg reg = (PhysReg)next_random(sampler, REGISTER_UNITS);
        RegSet units = low_mask(class->units) << reg;
        if (!(class->registers >> reg & 1) || *taken & units) continue;
        *taken |= units;
        return reg;
    }
}

static int64_t pick_number(Sampler *sampler) {
    int64_t number = sign_extend(next_random(sampler, UINT32_MAX) << 32 ^ next_random(sampler, UINT32_MAX),
                                 1 + next_random(sampler, next_random(sampler, 2) ? 8 : 64));
    return next_random(sampler, 3) ? number : (int64_t)(low_mask(next_random(sampler, 17)) << next_random(sampler, 49));
}

static MInst pick_operands(Sampler *sampler, unsigned op, RegSet avoided) {
    const Target *target = sampler->target;
    const InstrInfo *info = &target->isa->instrs[op];
    MInst inst = blank_inst(op);
    RegSet taken = target->finishing->packets ? REG_BIT(SP) | REG_BIT(FP) | REG_BIT(LR)
                                              : REG_BIT(target->registers->stack_pointer);
    taken |= avoided;
    /* A register that is always zero would not hold what a test puts there. */
    for (PhysReg reg = 0; reg < REGISTER_UNITS && text_is(text_of(target->names), "riscv64"); reg++)
        if (text_is(text_of(target->registers->register_name(reg)), "zero")) taken |= REG_BIT(reg);
    for (unsigned i = 0; i < info->operand_count; i++)
        if (info->operands[i].fixed != NO_REGISTER) taken |= REG_BIT(inst.phys[i] = info->operands[i].fixed);
    for (unsigned i = info->operand_count; i--;) {
        const OperandInfo *operand = &info->operands[i];
        const OperandKind *kind = &target->isa->kinds[operand->kind];
        if (kind->category == CATEGORY_REGISTER && operand->fixed == NO_REGISTER)
            inst.phys[i] = operand->tied == NOT_TIED
                               ? pick_register(sampler, &target->registers->classes[kind->class], &taken)
                               : inst.phys[operand->tied];
        if (kind->category == CATEGORY_IMMEDIATE) set_immediate(&inst, operand, pick_number(sampler));
        if (kind->category != CATEGORY_MEMORY) continue;
        if (target->finishing->packets && !next_random(sampler, 4)) {
            inst.disp = next_random(sampler, 8) ? ADDRESS_IN_MACHINE : (int32_t)next_random(sampler, 1 << 16);
            continue;
        }
        const RegClass *addresses =
            &target->registers
                 ->classes[target->registers->class_of(int_type(target->platform->layout.pointer_bits), 0)];
        inst.phys[BASE_SLOT] =
            next_random(sampler, 5) ? pick_register(sampler, addresses, &taken) : target->registers->stack_pointer;
        if (next_random(sampler, 2)) inst.disp = (int32_t)pick_number(sampler);
        if (next_random(sampler, 2)) continue;
        inst.phys[INDEX_SLOT] =
            pick_register(sampler, kind->class ? &target->registers->classes[kind->class] : addresses, &taken);
        inst.scale_and_options = (uint8_t)next_random(sampler, target->finishing->packets ? 4 : 24);
    }
    if (!sampler->is_plain) add_evex_options(target, &inst, sampler->random >> 40);
    if (target->finishing->packets && guard_position(&inst) >= 0)
        inst.options |= next_random(sampler, 256) >> 3 & (GUARD_IS_NEW | GUARD_IS_NEGATED);
    return inst;
}

static void set_immediates(const Target *target, MInst *inst, int64_t number) {
    const InstrInfo *info = &target->isa->instrs[inst->op];
    for (unsigned i = 0; i < info->operand_count; i++)
        if (target->isa->kinds[info->operands[i].kind].category == CATEGORY_IMMEDIATE)
            set_immediate(inst, &info->operands[i], number);
}

/* What is read as new is copied to itself in the same packet. */
static void emit_in_packet(Emitter *e, const MInst *inst) {
    const InstrInfo *info = &e->infos[inst->op];
    Packet packet = {0};
    for (unsigned i = 0; i < info->operand_count; i++) {
        const OperandKind *kind = hex_kind(info, i);
        if (kind->category != CATEGORY_REGISTER ||
            (kind->style != STYLE_NEW && (kind->style != STYLE_GUARD || !(inst->options & GUARD_IS_NEW))))
            continue;
        MInst copy;
        hex_build_move(NULL, &copy, kind->class, inst->phys[i], inst->phys[i], 0);
        add_to_packet(&hex_packets, &packet, &copy);
    }
    if (!add_to_packet(&hex_packets, &packet, inst)) fail(e->arena->trap, "no packet holds it");
    for (int form = 0; form < 2; form++) {
        e->as_text = form;
        emit_packet(e, &packet);
    }
}

static void print_sample(Emitter *e, const MInst *inst) {
    const InstrInfo *info = &e->infos[inst->op];
    e->piece->bytes.count = e->text.count = 0;
    if (e->target->finishing->packets) {
        emit_in_packet(e, inst);
    } else {
        e->target->encoder->encode(e, inst);
        e->target->syntax->print(e, inst);
        leave_intel_syntax(e);
        FOR_EACH(c, e->text)
            if (e->options->choices.prints_intel_syntax && *c < ' ') *c = *c == '\n' ? ';' : ' ';
    }
    printf("%s\t", isa_string(e->target->isa, info->name));
    FOR_EACH(byte, e->piece->bytes) printf("%02x", *byte);
    printf("\t%.*s\t", TEXT_ARG(text_trim(buffer_text(&e->text))));
    for (unsigned i = 0; i < info->operand_count; i++) {
        Category category = e->target->isa->kinds[info->operands[i].kind].category;
        if (category == CATEGORY_MEMORY)
            printf("%u:%u:%u:%d ", inst->phys[BASE_SLOT], inst->phys[INDEX_SLOT], inst->scale_and_options, inst->disp);
        else
            printf("%lld ", category == CATEGORY_IMMEDIATE ? (long long)immediate_of(inst, &info->operands[i])
                            : i < BASE_SLOT                ? inst->phys[i]
                                                           : 0);
    }
    printf("\t%u\n", inst->scale_and_options);
}

static bool has_label(const Target *target, const InstrInfo *info) {
    return info->operand_count &&
           target->isa->kinds[info->operands[info->operand_count - 1].kind].category == CATEGORY_LABEL;
}

int main(int given, char **arguments) {
    enum { MOST_TRIES = 1000000, FIXED_SAMPLES = 3, FIXED_TRIES = 40 };
    static Trap trap;
    static Arena arena = {.trap = &trap};
    /* With this last argument, the same samples are printed in Intel's syntax. */
    const OutputOptions options = {.choices.prints_intel_syntax = !strcmp(arguments[given - 1], "intel")};
    const int count = given - options.choices.prints_intel_syntax;
    Sampler sampler = {count >= 2 ? find_target(text_of(arguments[1])) : NULL, 1, count == 3};
    if (!sampler.target || setjmp(trap.jump)) return 1;
    const Target *target = sampler.target;
    unsigned long samples = count == 3 ? strtoul(arguments[2], NULL, 10) : SAMPLES;
    Emitter e;
    start_unit(&e, &arena, &(Module){.target = target}, &options, 0);
    switch_section(&e, target->platform->object_format->usual_section(CONTENT_CODE));
    for (unsigned op = M_TARGET; op < target->isa->instr_count; op++) {
        if (e.infos[op].traits & INSTR_PSEUDO || has_label(target, &e.infos[op])) continue;
        for (unsigned found = 0, tries = 0; found < samples; tries++) {
            if (tries == MOST_TRIES)
                return fprintf(stderr, "no operands fit %s\n", isa_string(target->isa, e.infos[op].name)), 1;
            /* Two in three plain samples need no EVEX prefix, so that most CPUs can run them. */
            RegSet avoided = sampler.is_plain && found % 3 ? evex_only_registers(target) : 0;
            MInst inst = pick_operands(&sampler, op, avoided);
            /* Random numbers could miss all the values for which a meaning is defined, such as a lane's index. */
            if (sampler.is_plain && found < FIXED_SAMPLES && tries < FIXED_TRIES)
                set_immediates(target, &inst, found % 2 ? -1 : 1);
            if (!target->encoder->can_encode(&inst)) continue;
            print_sample(&e, &inst);
            found++;
        }
    }
    return 0;
}
