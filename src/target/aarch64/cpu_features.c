/* The CPU features of LLVM 15 to 22. Those that the instruction tables declare are honoured, and need no row here. To
 * take a feature away is harmless unless a row says otherwise, since lathe does not use what it does not declare. */
#include "target/aarch64/aarch64.h"

static const Setting added[] = {
    /* Lathe uses only what these bring with them. */
    {HONOURED, .names = "v9.7a", .implies = "v8.6a"},
    {HONOURED, .names = "lse128", .implies = "lse"},
    {HONOURED, .names = "ldapr, rcpc-immo, rcpc3", .implies = "rcpc"},
    {HONOURED, .names = "sve, sve2, sve2p1, sve2p2, sve2p3", .implies = "fullfp16"},

    /* Tuning for a CPU. */
    {HARMLESS,
     .names = "a320, a35, a510, a520, a520ae, a53, a55, a57, a64fx, a65, a710, a715, a72, a720, a720ae, a73, a75, "
              "a76, a77, a78, a78ae, a78c, ampere1, ampere1a, ampere1b, ampere1c, apple-a10, apple-a11, apple-a12, "
              "apple-a13, apple-a14, apple-a15, apple-a16, apple-a17, apple-a7, apple-m4, apple-m5, c1-nano, "
              "c1-premium, c1-pro, c1-ultra, carmel, cortex-a725, cortex-r82, cortex-r82ae, cortex-x1, cortex-x2, "
              "cortex-x3, cortex-x4, cortex-x925, exynosm3, exynosm4, falkor, fujitsu-monaka, kryo, neoverse512tvb, "
              "neoversee1, neoversen1, neoversen2, neoversen3, neoversev1, neoversev2, neoversev3, neoversev3AE, "
              "olympus, oryon-1, saphira, thunderx, thunderx2t99, thunderx3t110, thunderxt81, thunderxt83, "
              "thunderxt88, tsv110"},
    /* Other tuning. */
    {HARMLESS,
     .names = "addr-lsl-fast, addr-lsl-slow-14, aggressive-fma, aggressive-interleaving, "
              "alternate-sextload-cvt-f32-pattern, alu-lsl-fast, arith-bcc-fusion, arith-cbz-fusion, "
              "ascend-store-address, avoid-ldapur, balance-fp-ops, cmp-bcc-fusion, custom-cheap-as-move, "
              "disable-fast-inc-vl, disable-latency-sched-heuristic, disable-ldp, "
              "disable-maximize-scalable-bandwidth, disable-stp, disable-unpredicated-ld-st-lower, "
              "enable-select-opt, exynos-cheap-as-move, force-32bit-jump-tables, fuse-address, "
              "fuse-addsub-2reg-const1, fuse-adrp-add, fuse-aes, fuse-arith-logic, fuse-crypto-eor, fuse-csel, "
              "fuse-cset, fuse-literals, ldp-aligned-only, lsl-fast, max-interleave-factor-4, no-sve-fp-ld1r, "
              "no-zcz-fp, no-zcz-fpr64, predictable-select-expensive, slow-misaligned-128store, slow-paired-128, "
              "slow-strqro-store, store-pair-suppress, stp-aligned-only, use-experimental-zeroing-pseudos, "
              "use-fixed-over-scalable-if-equal-cost, use-postra-scheduler, use-reciprocal-square-root, "
              "use-scalar-inc-vl, use-wzr-to-vec-move, zcm, zcm-fpr128, zcm-fpr32, zcm-fpr64, zcm-gpr32, zcm-gpr64, "
              "zcz, zcz-fp-workaround, zcz-fpr128, zcz-gp, zcz-gpr32, zcz-gpr64"},
    /* These are for the front end and LLVM's assembler, or for thunks that lathe does not make. */
    {HARMLESS, .names = "fmv, harden-sls-nocomdat, no-neg-immediates"},
    /* These permit instructions that lathe does not choose. Their intrinsics are in system.c, or refused by name. */
    {HARMLESS,
     .names = "CONTEXTIDREL2, altnzcv, am, amvs, apple-a7-sysreg, b16b16, brbe, bti, btie, ccdp, ccidx, ccpp, chk, "
              "clrbhb, cmh, cmpbr, cpa, cssc, d128, dit, ecv, el2vmsa, el3, ete, f16f32dot, f16f32mm, f16mm, f32mm, "
              "f64mm, fgt, flagm, fpac, fprcvt, gcie, gcs, hbc, hcx, ite, lor, ls64, lscp, lse2, lsfe, lsui, mec, "
              "mops, mops-go, mpam, mpamv2, mte, mtetc, nmi, nv, occmo, pan, pan-rwv, pauth, pauth-lr, pcdphint, "
              "perfmon, poe2, pops, predres, prfm-slc-target, rand, ras, rasv2, rme, sb, sel2, sme, sme-b16b16, "
              "sme-f16f16, sme-f64, sme-f64f64, sme-f8f16, sme-f8f32, sme-fa64, sme-i16i64, sme-i64, sme-lutv2, "
              "sme-mop4, sme-tmop, sme2, sme2p1, sme2p2, sme2p3, spe, spe-eef, specres2, specrestrict, ssbs, ssve-aes, "
              "ssve-bitperm, ssve-fexpa, ssve-fp8dot2, ssve-fp8dot4, ssve-fp8fma, sve-aes, sve-aes2, sve-b16b16, "
              "sve-b16mm, sve-bfscale, sve-bitperm, sve-f16f32mm, sve-sha3, sve-sm4, sve2-aes, sve2-bitperm, "
              "sve2-sha3, sve2-sm4, tev, the, tlb-rmi, tlbid, tlbiw, tme, tracev8.4, trbe, uaops, v8r, vh, wfxt, xs"},

    /* Reserved registers. x30 is never allocated anyway. */
    {HONOURED, .names =
                   "reserve-x1, reserve-x2, reserve-x3, reserve-x4, reserve-x5, reserve-x6, reserve-x7, reserve-x9, "
                   "reserve-x10, reserve-x11, reserve-x12, reserve-x13, reserve-x14, reserve-x15, reserve-x18, "
                   "reserve-x20, reserve-x21, reserve-x22, reserve-x23, reserve-x24, reserve-x25, reserve-x26, "
                   "reserve-x27, reserve-x28"},
    {HARMLESS, .names = "reserve-lr-for-ra, reserve-x30"},

    /* More registers for a callee to preserve. A caller does not rely on that. */
    {HONOURED, .names =
                   "call-saved-x10, call-saved-x11, call-saved-x12, call-saved-x13, call-saved-x14, call-saved-x15, "
                   "call-saved-x18, call-saved-x8, call-saved-x9"},
    {HONOURED, .names = "tagged-globals", .requests = WANTS_TAGGED_GLOBALS},
    /* Hardening that lathe lacks. The first turns on every feature. */
    {REFUSED, .names = "all, no-bti-at-return-twice"},
};

/* A later version starts the list of extensions anew, so it repeats those of the file's first line. */
#define VERSION(name) "\t.arch " name "+crypto+sha3+sm4+fp16+fp16fml+sve2+memtag+rng\n"
#define EXTENSION(name) "\t.arch_extension " name "\n"

/* Those that both llvm-mc and GNU as 2.40 know. */
static const AssemblerExtension extensions[] = {
    {"v8.7a v9.2a wfxt xs", VERSION("armv8.7-a")},
    {"v8.8a v8.9a v9.3a v9.4a v9.5a v9.6a v9.7a", VERSION("armv8.8-a")},
    {"cssc", EXTENSION("cssc")},
    {"f32mm", EXTENSION("f32mm")},
    {"f64mm", EXTENSION("f64mm")},
    {"hbc", EXTENSION("hbc")},
    {"ls64", EXTENSION("ls64")},
    {"mops", EXTENSION("mops")},
    {"sme", EXTENSION("sme")},
    {"spe", EXTENSION("profile")},
    {"sve-aes sve2-aes", EXTENSION("sve2-aes")},
    {"sve-bitperm sve2-bitperm", EXTENSION("sve2-bitperm")},
    {"sve-sha3 sve2-sha3", EXTENSION("sve2-sha3")},
    {"sve-sm4 sve2-sm4", EXTENSION("sve2-sm4")},
};

const FeatureSettings a64_feature_settings = {
    .added = {added, COUNT_OF(added)},
    .reserving_prefix = "reserve-x",
    .saving_prefix = "call-saved-x",
    .extensions = extensions,
    .extension_count = COUNT_OF(extensions),
};
