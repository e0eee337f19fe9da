/* The CPU features of LLVM 15 to 22. Those that the instruction tables declare are honoured, and need no row here. To
 * take a feature away is harmless unless a row says otherwise, since lathe does not use what it does not declare. */
#include "target/x86_64/x86.h"

static const Setting added[] = {
    /* Hardening. */
    {HONOURED, .names = "retpoline, retpoline-indirect-branches, retpoline-indirect-calls",
     .requests = WANTS_RETPOLINES},
    {HONOURED, .names = "retpoline-external-thunk", .requests = WANTS_RETPOLINES | WANTS_EXTERNAL_THUNKS},
    {HONOURED, .names = "harden-sls-ret", .requests = WANTS_TRAP_AFTER_RETURN},
    {HONOURED, .names = "harden-sls-ijmp", .requests = WANTS_TRAP_AFTER_JUMP},
    {HONOURED, .names = "lvi-cfi", .requests = WANTS_FENCED_TRANSFERS},
    {HONOURED, .names = "lvi-load-hardening, seses", .requests = WANTS_FENCED_TRANSFERS | WANTS_FENCED_ACCESSES},
    {HONOURED, .names = "tagged-globals", .requests = WANTS_TAGGED_GLOBALS},
    /* Without it, a function that needs no more than 256 bits leaves the larger registers alone. */
    {HONOURED, .names = "evex512"},
    /* Lathe uses only what these bring with them, which also decides how vectors are passed. */
    {HONOURED, .names = "kl, widekl", .implies = "sse2"},
    {HONOURED, .names = "fma4, xop", .implies = "avx,sse4a"},
    {HONOURED, .names = "avx512er, avx512pf, avx512vp2intersect", .implies = "avx512f"},
    {HONOURED, .names = "avx10.1, avx10.1-256, avx10.1-512, avx10.2, avx10.2-256, avx10.2-512",
     .implies = "avx512cd,avx512dq,avx512vl,avx512vnni,avx512ifma,avx512vpopcntdq,avx512vbmi,avx512vbmi2,avx512bitalg,"
                "avx512bf16,avx512fp16"},
    {HONOURED,
     .names = "amx-avx512, amx-bf16, amx-complex, amx-fp16, amx-fp8, amx-int8, amx-movrs, amx-tf32, amx-transpose",
     .implies = "amx-tile"},
    {HONOURED, .names = "xsavec, xsaveopt, xsaves", .implies = "xsave"},

    /* Every x86-64 CPU has these. */
    {HARMLESS, .names = "64bit, 64bit-mode, cmov, cx8, fxsr, mmx, nopl"},
    /* Tuning. */
    {HARMLESS, .names =
                   "allow-light-256-bit, branch-hint, branchfusion, ermsb, false-deps-getmant, false-deps-lzcnt-tzcnt, "
                   "false-deps-mulc, false-deps-mullq, false-deps-perm, false-deps-popcnt, false-deps-range, "
                   "fast-11bytenop, fast-15bytenop, fast-7bytenop, fast-bextr, fast-dpwssd, fast-gather, fast-hops, "
                   "fast-imm16, fast-lzcnt, fast-movbe, fast-scalar-fsqrt, fast-scalar-shift-masks, fast-shld-rotate, "
                   "fast-variable-crosslane-shuffle, fast-variable-perlane-shuffle, fast-vector-fsqrt, "
                   "fast-vector-shift-masks, faster-shift-than-shuffle, fsrm, idivl-to-divb, idivq-to-divl, lea-sp, "
                   "lea-uses-ag, macrofusion, no-bypass-delay, no-bypass-delay-blend, no-bypass-delay-mov, "
                   "no-bypass-delay-shuffle, pad-short-functions, prefer-128-bit, prefer-legacy-setcc, "
                   "prefer-mask-registers, prefer-movmsk-over-vtest, prefer-no-gather, prefer-no-scatter, "
                   "sbb-dep-breaking, slow-3ops-lea, slow-incdec, slow-lea, slow-pmaddwd, slow-pmulld, slow-pmullq, "
                   "slow-shld, slow-two-mem-ops, slow-unaligned-mem-16, slow-unaligned-mem-32, "
                   "tuning-fast-imm-vector-shift, use-glm-div-sqrt-costs, use-slm-arith-costs, vzeroupper"},
    /* These permit instructions that lathe does not choose. An intrinsic for one of them compiles without its
     * feature, or else is refused by name. */
    {HARMLESS,
     .names = "3dnow, 3dnowa, ccmp, cf, cldemote, clzero, cmpccxadd, egpr, enqcmd, fsgsbase, hreset, "
              "inline-asm-use-gpr32, invpcid, lwp, movdir64b, movdiri, movrs, mpx, mwaitx, ndd, nf, pcommit, pconfig, "
              "pku, ppx, prefetchi, prefetchwt1, ptwrite, push2pop2, raoint, rdpid, rdpru, rtm, sahf, serialize, sgx, "
              "shstk, sse-unaligned-mem, tbm, tsxldtrk, uintr, usermsr, waitpkg, wbnoinvd, zu"},

    /* Other modes and ABIs. */
    {REFUSED, .names = "16bit-mode, 32bit-mode, x32"},
};

/* Lathe writes only 64-bit code. */
static const Setting removed[] = {{REFUSED, .names = "64bit, 64bit-mode"}};

const FeatureSettings x86_feature_settings = {
    .added = {added, COUNT_OF(added)},
    .removed = {removed, COUNT_OF(removed)},
};
