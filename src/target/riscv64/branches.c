/* Branches and jumps to a unit's own labels. The emitter leaves a gap for each, and gives it the first form that
 * reaches:
 *
 *     reach      a branch                            a jump
 *     256 B      c.beqz a0, target
 *     2 KiB                                          c.j target
 *     4 KiB      beq a0, zero, target
 *     1 MiB      bne a0, zero, 1f; j target; 1:      j target
 *     2 GiB      bne a0, zero, 1f; jump; 1:          auipc t0, target; jr t0
 *
 * A gap's opcode says which column it is in, and whether it may start with the compressed form. Its immediate has the
 * fields of the branch's word: funct3 and the second register in its low byte, and the first register above. */
#include "target/riscv64/riscv.h"

typedef enum BranchForm { FORM_COMPRESSED, FORM_PLAIN, FORM_OVER_JUMP, FORM_OVER_PAIR } BranchForm;
typedef enum JumpForm { JUMP_COMPRESSED, JUMP_PLAIN, JUMP_PAIR } JumpForm;

enum { COMPRESSED_BRANCH_BITS = 9, COMPRESSED_JUMP_BITS = 12, BRANCH_BITS = 13, JUMP_BITS = 21, PAIR_BITS = 32 };
enum { FUNCT3_BITS = 3, FUNCT3_MASK = 7, OPPOSITE_TEST = 1 << FUNCT3_PLACE };

static bool is_jump(unsigned opcode) { return opcode == RV_J || opcode == RV_SHORT_JUMP; }

/* A BranchForm or a JumpForm. */
static unsigned form_of(unsigned opcode, unsigned size) {
    return opcode == RV_SHORT_BRANCH || opcode == RV_SHORT_JUMP ? size : size + 1;
}

void rv_emit_branch(Emitter *e, const MInst *inst) {
    if (e->as_text || inst->ref.kind != REF_LABEL || inst->ref.owner != e->owner) {
        emit_inst(e, inst);
        return;
    }
    MInst gap = *inst;
    if (inst->op == RV_J) {
        if (rv_compresses(e)) gap.op = RV_SHORT_JUMP;
    } else {
        uint32_t word = 0;
        rv_encode_word(inst, &word);
        unsigned test = word >> FUNCT3_PLACE & FUNCT3_MASK;
        unsigned first = word >> A_PLACE & REGISTER_FIELD_MASK;
        unsigned second = word >> B_PLACE & REGISTER_FIELD_MASK;
        bool tests_popular_for_zero = test <= 1 && !second && first - FIRST_POPULAR < POPULAR_COUNT;
        gap.op = tests_popular_for_zero && rv_compresses(e) ? RV_SHORT_BRANCH : RV_BEQ;
        gap.imm = test | second << FUNCT3_BITS;
        gap.phys[0] = (PhysReg)first;
    }
    emit_branch(e, &gap);
}

/* Each form after the compressed one has one more word. */
unsigned rv_branch_bytes(unsigned opcode, unsigned size) {
    unsigned form = form_of(opcode, size);
    return form ? form * INSTRUCTION_SIZE : COMPRESSED_SIZE;
}

bool rv_branch_reaches(unsigned opcode, unsigned size, int64_t distance) {
    unsigned form = form_of(opcode, size);
    if (is_jump(opcode))
        return form == JUMP_PAIR || fits_signed(distance, form == JUMP_PLAIN ? JUMP_BITS : COMPRESSED_JUMP_BITS);
    if (form == FORM_OVER_PAIR) return true;
    if (form == FORM_OVER_JUMP) return fits_signed(distance - INSTRUCTION_SIZE, JUMP_BITS);
    return fits_signed(distance, form == FORM_PLAIN ? BRANCH_BITS : COMPRESSED_BRANCH_BITS);
}

static void add_bits(uint8_t *place, uint32_t bits) {
    store_little(place, load_little(place, INSTRUCTION_SIZE) | bits, INSTRUCTION_SIZE);
}

bool rv_aim_branch(uint8_t *place, int64_t distance) {
    if (!fits_signed(distance, BRANCH_BITS)) return false;
    add_bits(place, move_bits(distance, 12, 12, 31) | move_bits(distance, 10, 5, 25) | move_bits(distance, 4, 1, 8) |
                        move_bits(distance, 11, 11, 7));
    return true;
}

bool rv_aim_jump(uint8_t *place, int64_t distance) {
    if (!fits_signed(distance, JUMP_BITS)) return false;
    add_bits(place, move_bits(distance, 20, 20, 31) | move_bits(distance, 10, 1, 21) | move_bits(distance, 11, 11, 20) |
                        move_bits(distance, 19, 12, 12));
    return true;
}

bool rv_aim_pair(uint8_t *place, int64_t distance) {
    if (!fits_signed(wrapping_add(distance, -low_part(distance)), PAIR_BITS)) return false;
    unsigned opcode = place[INSTRUCTION_SIZE] & OPCODE_MASK;
    bool stores = opcode == OPCODE_STORE || opcode == OPCODE_STORE_FLOAT;
    add_bits(place, (uint32_t)high_part(distance) << IMMEDIATE_FIELD_BITS);
    add_bits(place + INSTRUCTION_SIZE, stores ? stored_offset(distance) : move_bits(distance, 11, 0, B_PLACE));
    return true;
}

static void encode_jump(uint8_t *out, JumpForm form, int64_t distance) {
    enum { C_J = 0xa001 };
    uint32_t scratch = rv_register_numbers[T0];
    if (form == JUMP_COMPRESSED) {
        uint32_t bits = move_bits(distance, 11, 11, 12) | move_bits(distance, 4, 4, 11) | move_bits(distance, 9, 8, 9) |
                        move_bits(distance, 10, 10, 8) | move_bits(distance, 6, 6, 7) | move_bits(distance, 7, 7, 6) |
                        move_bits(distance, 3, 1, 3) | move_bits(distance, 5, 5, 2);
        store_little(out, C_J | bits, COMPRESSED_SIZE);
    } else if (form == JUMP_PLAIN) {
        store_little(out, OPCODE_JAL, INSTRUCTION_SIZE);
        rv_aim_jump(out, distance);
    } else {
        store_little(out, OPCODE_AUIPC | scratch << D_PLACE, INSTRUCTION_SIZE);
        store_little(out + INSTRUCTION_SIZE, OPCODE_JALR | scratch << A_PLACE, INSTRUCTION_SIZE);
        rv_aim_pair(out, distance);
    }
}

void rv_encode_branch(uint8_t *out, unsigned opcode, int64_t imm, unsigned size, int64_t distance) {
    enum { C_BEQZ = 0xc001, COMPRESSED_TEST_PLACE = 13 };
    unsigned form = form_of(opcode, size);
    if (is_jump(opcode)) {
        encode_jump(out, form, distance);
        return;
    }
    uint32_t test = imm & FUNCT3_MASK;
    uint32_t first = move_bits(imm, 12, 8, 0);
    uint32_t word = OPCODE_BRANCH | test << FUNCT3_PLACE | first << A_PLACE | move_bits(imm, 7, FUNCT3_BITS, B_PLACE);
    if (form == FORM_COMPRESSED) {
        uint32_t bits = move_bits(distance, 8, 8, 12) | move_bits(distance, 4, 3, 10) | move_bits(distance, 7, 6, 5) |
                        move_bits(distance, 2, 1, 3) | move_bits(distance, 5, 5, 2);
        store_little(out, C_BEQZ | test << COMPRESSED_TEST_PLACE | (first - FIRST_POPULAR) << D_PLACE | bits,
                     COMPRESSED_SIZE);
    } else if (form == FORM_PLAIN) {
        store_little(out, word, INSTRUCTION_SIZE);
        rv_aim_branch(out, distance);
    } else {
        store_little(out, word ^ OPPOSITE_TEST, INSTRUCTION_SIZE);
        rv_aim_branch(out, rv_branch_bytes(opcode, size));
        encode_jump(out + INSTRUCTION_SIZE, form == FORM_OVER_JUMP ? JUMP_PLAIN : JUMP_PAIR,
                    distance - INSTRUCTION_SIZE);
    }
}
