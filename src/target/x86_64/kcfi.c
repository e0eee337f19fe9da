/* KCFI: an indirect call first compares a hash of the type that it expects with one before its callee. Linux decodes
 * and rewrites both sequences, so they must be just these:
 *
 *     __cfi_f:  nop ...                      movl $-hash, %r10d
 *               movl $hash, %eax             addl -4(%r11), %r10d
 *     f:                                     je 1f
 *                                            ud2
 *                                        1:  call *%r11
 */
#include "emit/emit.h"
#include "target/x86_64/x86.h"

enum { HASH_SIZE = 4, MARK_SIZE = 5 };

/* Neither the hash nor its negation may read as endbr64 or endbr32. */
static uint32_t safe_hash(uint32_t hash) {
    static const uint32_t branch_targets[] = {0xfa1e0ff3, 0xfb1e0ff3};
    for (size_t i = 0; i < COUNT_OF(branch_targets); i++)
        if (hash == branch_targets[i] || hash == -branch_targets[i]) return hash + 1;
    return hash;
}

static void require_elf(const Emitter *e) {
    if (x86_is_windows(e->target)) fail(e->arena->trap, "KCFI is not supported for this target");
}

/* The mark is a function of its own for tools that check a kernel's code. Returns its name, as assembly spells it. */
static Text start_mark(Emitter *e) {
    const Global *global = e->function->global;
    Text plain = global->name;
    text_strip(&plain, "\1");
    Buffer printed = {.arena = e->arena};
    print_name(&printed, arena_format(e->arena, "__cfi_%.*s", TEXT_ARG(plain)));
    Text name = buffer_text(&printed);
    if (!has_local_linkage(global)) {
        const char *binding = has_weak_linkage(global) ? "weak" : "globl";
        emit_assembly_text(e, arena_format(e->arena, "\t.%s %.*s\n", binding, TEXT_ARG(name)));
    }
    emit_assembly_text(e, arena_format(e->arena, "\t.type %.*s,@function\n%.*s:\n", TEXT_ARG(name), TEXT_ARG(name)));
    return name;
}

/* No-ops before the mark keep the function itself aligned, also where it has no mark. */
void x86_mark_type(Emitter *e, uint64_t alignment) {
    const Global *global = e->function->global;
    require_elf(e);
    uint64_t taken = global->options->nops_before + (global->has_type_hash ? MARK_SIZE : 0U);
    uint64_t padding = align_up(taken, alignment) - taken;
    Text name = global->has_type_hash ? start_mark(e) : (Text){0};
    if (padding) emit_assembly_text(e, arena_format(e->arena, "\t.fill %llu, 1, 0x90\n", (unsigned long long)padding));
    if (!global->has_type_hash) return;
    emit_assembly_text(e,
                       arena_format(e->arena, "\tmovl $%u, %%eax\n\t.size %.*s, %llu\n", safe_hash(global->type_hash),
                                    TEXT_ARG(name), (unsigned long long)padding + MARK_SIZE));
}

/* The callee is taken to have as many no-ops before it as this function has. */
void x86_check_type(Emitter *e, const Signature *call, PhysReg callee) {
    require_elf(e);
    if (callee != R11 || passes_argument_in(call, R10))
        fail(e->arena->trap, "KCFI is not supported for a call with an argument in r10 or r11");
    unsigned distance = e->function->global->options->nops_before + HASH_SIZE;
    emit_assembly_text(e, arena_format(e->arena, "\tmovl $%u, %%r10d\n\taddl -%u(%%r11), %%r10d\n",
                                       -safe_hash(call->type_hash), distance));
    emit_assembly_text(e, TEXT("\t.byte 0x74, 2\n")); /* je, over the trap */
    note_type_trap(e);
    emit_bare(e, X86_UD2);
}
