/* The intrinsics of instructions that work on the system's state. Nothing is gained by selecting them, so each is a
 * line of inline assembly. */
#include "target/x86_64/x86.h"

/* Its three arguments are the numbers of tiles. */
#define TILE_PRODUCT(name) \
    { name, name " %tmm${2:c}, %tmm${1:c}, %tmm${0:c}", "i,i,i" }

/* Each name follows "llvm.x86.". The text and the constraints are written as in LLVM's `asm`. */
static const struct {
    const char *name, *text, *constraints;
} intrinsics[] = {
    {"flags.read.u64", "pushfq; popq $0", "=r"},
    {"flags.write.u64", "pushq $0; popfq", "r"},
    {"rdsspd", "rdsspd $0", "=r,0"},
    {"rdsspq", "rdsspq $0", "=r,0"},
    {"incsspd", "incsspd $0", "r"},
    {"incsspq", "incsspq $0", "r"},
    {"rstorssp", "rstorssp ($0)", "r"},
    {"saveprevssp", "saveprevssp", ""},
    {"fxsave", "fxsave ($0)", "r"},
    {"fxsave64", "fxsave64 ($0)", "r"},
    {"rdfsbase.32", "rdfsbase $0", "=r"},
    {"rdfsbase.64", "rdfsbase $0", "=r"},
    {"rdgsbase.32", "rdgsbase $0", "=r"},
    {"rdgsbase.64", "rdgsbase $0", "=r"},
    {"wrfsbase.32", "wrfsbase $0", "r"},
    {"wrfsbase.64", "wrfsbase $0", "r"},
    {"wrgsbase.32", "wrgsbase $0", "r"},
    {"wrgsbase.64", "wrgsbase $0", "r"},
    {"rdpid", "rdpid ${0:q}", "=r"},
    {"rdpmc", "rdpmc; shlq $$32, %rdx; orq %rdx, %rax", "={ax},{cx},~{dx}"},
    {"rdpkru", "xorl %ecx, %ecx; rdpkru", "={ax},~{cx},~{dx}"},
    {"wrpkru", "xorl %ecx, %ecx; xorl %edx, %edx; wrpkru", "{ax},~{cx},~{dx}"},
    {"xsave", "xsave ($0)", "r,{dx},{ax}"},
    {"xsave64", "xsave64 ($0)", "r,{dx},{ax}"},
    {"xsavec", "xsavec ($0)", "r,{dx},{ax}"},
    {"xsavec64", "xsavec64 ($0)", "r,{dx},{ax}"},
    {"xsaveopt", "xsaveopt ($0)", "r,{dx},{ax}"},
    {"xsaveopt64", "xsaveopt64 ($0)", "r,{dx},{ax}"},
    {"xbegin", "movl $$-1, %eax; xbegin 1f; 1:", "={ax}"},
    {"xend", "xend", ""},
    {"xabort", "xabort $0", "i"},
    {"xtest", "xorl $0, $0; xtest; setne ${0:b}", "=r"},
    {"serialize", "serialize", ""},
    {"cldemote", "cldemote ($0)", "r"},
    {"clzero", "clzero", "{ax}"},
    {"directstore32", "movdiri $1, ($0)", "r,r"},
    {"directstore64", "movdiri $1, ($0)", "r,r"},
    {"movdir64b", "movdir64b ($1), $0", "r,r"},
    {"ldtilecfg", "ldtilecfg ($0)", "r"},
    {"sttilecfg", "sttilecfg ($0)", "r"},
    {"tilerelease", "tilerelease", ""},
    {"tilezero", "tilezero %tmm${0:c}", "i"},
    {"tileloadd64", "tileloadd ($1,$2), %tmm${0:c}", "i,r,r"},
    {"tileloaddt164", "tileloaddt1 ($1,$2), %tmm${0:c}", "i,r,r"},
    {"tilestored64", "tilestored %tmm${0:c}, ($1,$2)", "i,r,r"},
    TILE_PRODUCT("tdpbssd"),
    TILE_PRODUCT("tdpbsud"),
    TILE_PRODUCT("tdpbusd"),
    TILE_PRODUCT("tdpbuud"),
    TILE_PRODUCT("tdpbf16ps"),
    TILE_PRODUCT("tdpfp16ps"),
};

bool x86_intrinsic_assembly(Text name, InlineAsm *assembly) {
    if (!text_strip(&name, "llvm.x86.")) return false;
    for (size_t i = 0; i < COUNT_OF(intrinsics); i++) {
        if (!text_is(name, intrinsics[i].name)) continue;
        *assembly = (InlineAsm){.text = text_of(intrinsics[i].text), .constraints = text_of(intrinsics[i].constraints)};
        return true;
    }
    return false;
}
