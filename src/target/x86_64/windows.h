/* What Windows adds to x86-64, and what the files that serve every system ask of it. */
#pragma once
#include "code/unwind_format.h"
#include "target/x86_64/x86.h"

extern const Abi x86_windows_abi;                     /* win64.c */
extern const Selection x86_windows_selection;         /* instructions.c */
extern const FrameModel x86_windows_frame;            /* windows_frame.c */
extern const UnwindFormat x86_windows_unwind;         /* windows_unwind.c */
extern const Relocations x86_coff_relocations;        /* coff.c */
extern const Relocations x86_windows_jit_relocations; /* elf.c */

/* False for Windows' JIT too, since that links ELF. */
static inline bool x86_writes_coff(const Target *target) {
    return target->platform->relocations == &x86_coff_relocations;
}

/* coff.c */
/* What COFF has in place of a reference with one of ELF's modifiers. */
Ref x86_coff_reference(Emitter *e, Ref ref);
void x86_add_coff_relocation(Emitter *e, const uint8_t *place, SymbolField field, Ref ref, int64_t addend);

/* windows.c */
Value x86_lower_windows_tls(Builder *b, const Inst *inst);

/* windows_unwind.c */
/* Whether the unwinder calls the function's personality routine. */
bool x86_has_handler(const Function *function);
