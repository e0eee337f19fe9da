/* Bounds the distance of each branch before any code is emitted.
 *
 * Assemblers for targets of one instruction size do not lengthen branches, so text must choose each branch's form
 * itself. So must a branch in a packet. One walk takes every instruction at its longest. Inline assembly is measured by
 * its text; where that does not show the size, every branch over it gets its longest form. */
#include "asm/assembler.h"
#include "emit/walk.h"

enum {
    LONGEST_EXPANSION = 48,  /* of one instruction, in bytes */
    LONGEST_EPILOGUE = 256,  /* or prologue, or the ways out of inline assembly */
    BYTES_PER_CHARACTER = 4, /* as in ".quad 0,0,0" */
    UNKNOWN_SIZE = 1 << 26,  /* beyond the reach of every short branch */
};

/* Any other word at the start of a statement may be a macro, which another function or the module can define. */
static bool starts_instruction(const Target *target, Text word) {
    const Isa *isa = target->isa;
    uint32_t first = first_mnemonic(isa, word);
    if (first < isa->mnemonic_count) {
        Text syntax = text_of(isa_string(isa, isa->mnemonics[first].text));
        if (text_equal(take_asm_name(&syntax), word)) return true;
    }
    return target->syntax->starts_assignment && target->syntax->starts_assignment(word);
}

/* What a directive adds beyond the bytes that its own length accounts for. */
static int64_t bound_directive(Text name, Text operands) {
    static const char *const short_directives =
        ".byte .short .value .hword .half .2byte .word .long .int .inst .4byte .quad .xword .dword .8byte .ascii "
        ".asciz "
        ".string .globl .global .weak .local .hidden .protected .type .size .section .pushsection .popsection "
        ".previous .text .data .bss .arch .arch_extension";
    if (is_word_of(short_directives, name) || text_starts_with(name, ".cfi_")) return 0;
    uint64_t amount = 0;
    bool is_number = text_to_number(next_operand(&operands), 0, &amount);
    if (!is_number || amount >= UNKNOWN_SIZE) return UNKNOWN_SIZE;
    if (is_word_of(".space .skip .zero .balign", name)) return (int64_t)amount;
    /* Whether .align counts bytes or bits depends on the target. This covers both. */
    if (is_word_of(".p2align .align", name) && amount < floor_log2(UNKNOWN_SIZE)) return (int64_t)1 << amount;
    return UNKNOWN_SIZE;
}

/* What a statement adds beyond the bytes that its own length accounts for. */
static int64_t bound_statement(const Emitter *e, Text statement) {
    text_strip(&statement, "{");
    Text label;
    do label = take_label(&statement);
    while (label.size);
    Text word = lowercase(e->arena, take_asm_name(&statement));
    if (text_starts_with(word, ".")) return bound_directive(word, statement);
    if (word.size) return starts_instruction(e->target, word) ? 0 : UNKNOWN_SIZE;
    /* A choice among dialects may hide anything. */
    return text_starts_with(statement, "$(") ? UNKNOWN_SIZE : 0;
}

static int64_t bound_assembly(const Emitter *e, Text text) {
    int64_t size = LONGEST_EPILOGUE + BYTES_PER_CHARACTER * (int64_t)text.size;
    TextVector statements = split_statements(e, text);
    FOR_EACH(statement, statements) size += bound_statement(e, *statement);
    return size;
}

static int64_t bound_instruction(const MachineFunction *code, const MInst *inst) {
    if (inst->flags & M_HAS_LIST && operand_list(code, inst)->signature->checks_type) return 3 * LONGEST_EPILOGUE;
    bool starts_frame = inst->op == M_LABEL && inst->ref.index == code->function->frame_block;
    if (starts_frame || code->infos[inst->op].traits & INSTR_LEAVES) {
        const FunctionOptions *options = code->function->global->options;
        return options->zeroed_registers || options->probe_size ? 2 * LONGEST_EPILOGUE : LONGEST_EPILOGUE;
    }
    return code->target->encoder->most_bytes ? code->target->encoder->most_bytes(inst) : LONGEST_EXPANSION;
}

OffsetBounds bound_offsets(const Emitter *e) {
    const MachineFunction *code = e->code;
    OffsetBounds bounds = {.of_positions = NEW_ARRAY(code->arena, int64_t, code->count),
                           .of_labels = NEW_ARRAY(code->arena, int64_t, code->label_count)};
    int64_t offset = 0;
    uint32_t edit = 0;
    for (uint32_t position = 0; position < code->count; position++) {
        const MInst *inst = &code->insts[position];
        for (; edit < code->edits.count && code->edits.items[edit].position <= position; edit++)
            offset += LONGEST_EXPANSION;
        bounds.of_positions[position] = offset;
        if (inst->op == M_LABEL) bounds.of_labels[inst->ref.index] = offset;
        if (inst->op == M_ASM) offset += bound_assembly(e, operand_list(code, inst)->signature->assembly->text);
        offset += bound_instruction(code, inst);
    }
    return bounds;
}
