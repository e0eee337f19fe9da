/* The CPU features of LLVM 15 to 22. Those that the instruction tables declare are honoured, and need no row here. To
 * take a feature away is harmless, since lathe does not use what it does not declare. */
#include "target/riscv64/riscv.h"

static const Setting added[] = {
    /* Lathe uses only what these bring with them. */
    {HONOURED, .names = "b", .implies = "zba,zbb,zbs"},
    {HONOURED, .names = "experimental-zicond", .implies = "zicond"},
    {HONOURED, .names = "rva20s64, rva20u64", .implies = "m,a,d,c"},
    {HONOURED, .names = "rva22s64, rva22u64", .implies = "m,a,d,c,zba,zbb,zbs"},
    {HONOURED, .names = "rvb23s64, rvb23u64", .implies = "m,a,d,c,zba,zbb,zbs,zicond"},

    /* What holds anyway, and what only allows shorter code. Lathe's code is never relaxed. */
    {HARMLESS,
     .names = "64bit, exact-asm, experimental, forced-atomics, i, permissive-zalrsc, relax, reserve-x2, reserve-x3, "
              "reserve-x4, rvi20u64, save-restore, seq-cst-trailing-fence"},
    /* Tuning. */
    {HARMLESS,
     .names = "add-load-fusion, addi-load-fusion, andes45, auipc-addi-fusion, auipc-load-fusion, bfext-fusion, "
              "conditional-cmv-fusion, disable-latency-sched-heuristic, disable-misched-load-clustering, "
              "disable-misched-store-clustering, disable-postmisched-load-clustering, "
              "disable-postmisched-store-clustering, dlen-factor-2, enable-vsetvli-sched-heuristic, "
              "fast-unaligned-access, ld-add-fusion, log-vrgather, lui-addi-fusion, lui-load-fusion, mips-p8700, "
              "no-default-unroll, no-optimized-zero-stride-load, no-rvc-hints, no-sink-splat-operands, "
              "no-trailing-seq-cst-fence, optimized-nf2-segment-load-store, optimized-nf3-segment-load-store, "
              "optimized-nf4-segment-load-store, optimized-nf5-segment-load-store, optimized-nf6-segment-load-store, "
              "optimized-nf7-segment-load-store, optimized-nf8-segment-load-store, optimized-zero-stride-load, "
              "predictable-select-expensive, prefer-vsetvli-over-read-vlenb, prefer-w-inst, shifted-zextw-fusion, "
              "short-forward-branch-ialu, short-forward-branch-iload, short-forward-branch-iminmax, "
              "short-forward-branch-imul, short-forward-branch-opt, shxadd-load-fusion, sifive7, "
              "single-element-vec-fp64, unaligned-vector-mem, use-postra-scheduler, ventana-veyron, "
              "vl-dependent-latency, vxrm-pipeline-flush, zexth-fusion, zextw-fusion"},
    /* These permit instructions that lathe does not choose, or describe the system. Their intrinsics are refused by
     * name. */
    {HARMLESS,
     .names =
         "experimental-p, experimental-smpmpmt, experimental-svukte, experimental-xsfmclic, experimental-xsfsclic, "
         "experimental-zacas, experimental-zawrs, experimental-zca, experimental-zcd, experimental-zfa, "
         "experimental-zibi, experimental-zihintntl, experimental-ztso, h, q, sdext, sdtrig, sha, shcounterenw, "
         "shgatpa, shlcofideleg, shtvala, shvsatpa, shvstvala, shvstvecd, smaia, smcdeleg, smcntrpmf, smcsrind, "
         "smctr, smdbltrp, smepmp, smmpm, smnpm, smrnmi, smstateen, ssaia, ssccfg, ssccptr, sscofpmf, "
         "sscounterenw, sscsrind, ssctr, ssdbltrp, ssnpm, sspm, ssqosid, ssstateen, ssstrict, sstc, sstvala, "
         "sstvecd, ssu64xl, supm, svade, svadu, svbare, svinval, svnapot, svpbmt, svvptc, xandesbfhcvt, "
         "xandesperf, xmipscbop, xmipscmov, xmipsexectl, xmipslsp, xsfcease, xsfcie, xsifivecdiscarddlone, "
         "xsifivecflushdlone, xtheadba, xtheadbb, xtheadbs, xtheadcmo, xtheadcondmov, xtheadfmemidx, xtheadmac, "
         "xtheadmemidx, xtheadmempair, xtheadsync, xventanacondops, za128rs, za64rs, zaamo, zabha, zacas, zalasr, "
         "zalrsc, zama16b, zawrs, zbc, zbkb, zbkc, zbkx, zca, zcb, zcd, zcmop, zfa, zfbfmin, zfh, zfhmin, zic64b, "
         "zicbom, zicbop, zicboz, ziccamoa, ziccamoc, ziccif, zicclsm, ziccrse, zicntr, zicsr, zifencei, "
         "zihintntl, zihintpause, zihpm, zimop, zk, zkn, zknd, zkne, zknh, zkr, zks, zksed, zksh, zkt, zmmul, ztso"},

    /* The vector extension, which changes how vectors are passed, and all that needs it. */
    {REFUSED,
     .names =
         "experimental-xrivosvisni, experimental-xrivosvizip, experimental-zvbc32e, experimental-zvfbfa, "
         "experimental-zvfofp8min, experimental-zvkgs, experimental-zvqdotq, rva23s64, rva23u64, v, xandesvbfhcvt, "
         "xandesvdot, xandesvpackfph, xandesvsinth, xandesvsintload, xsfmm128t, xsfmm16t, xsfmm32a16f, "
         "xsfmm32a32f, xsfmm32a8f, xsfmm32a8i, xsfmm32t, xsfmm64a64f, xsfmm64t, xsfmmbase, xsfvcp, xsfvfbfexp16e, "
         "xsfvfexp16e, xsfvfexp32e, xsfvfexpa, xsfvfexpa64e, xsfvfnrclipxfqf, xsfvfwmaccqqq, xsfvqmaccdod, "
         "xsfvqmaccqoq, xsmtvdot, xtheadvdot, zvbb, zvbc, zve32f, zve32x, zve64d, zve64f, zve64x, zvfbfmin, "
         "zvfbfwma, zvfh, zvfhmin, zvkb, zvkg, zvkn, zvknc, zvkned, zvkng, zvknha, zvknhb, zvks, zvksc, zvksed, "
         "zvksg, zvksh, zvkt, zvl1024b, zvl128b, zvl16384b, zvl2048b, zvl256b, zvl32768b, zvl32b, zvl4096b, "
         "zvl512b, zvl64b, zvl65536b, zvl8192b"},
    /* Other widths, other uses of registers and of encodings, and hardening that lathe lacks. */
    {REFUSED,
     .names =
         "32bit, e, experimental-rvm23u32, experimental-zicfilp, experimental-zicfiss, reserve-x1, reserve-x10, "
         "reserve-x11, reserve-x12, reserve-x13, reserve-x14, reserve-x15, reserve-x16, reserve-x17, reserve-x18, "
         "reserve-x19, reserve-x20, reserve-x21, reserve-x22, reserve-x23, reserve-x24, reserve-x25, reserve-x26, "
         "reserve-x27, reserve-x28, reserve-x29, reserve-x30, reserve-x31, reserve-x5, reserve-x6, reserve-x7, "
         "reserve-x8, reserve-x9, rvi20u32, tagged-globals, xcvalu, xcvbi, xcvbitmanip, xcvelw, xcvmac, xcvmem, "
         "xcvsimd, xqccmp, xqci, xqcia, xqciac, xqcibi, xqcibm, xqcicli, xqcicm, xqcics, xqcicsr, xqciint, xqciio, "
         "xqcilb, xqcili, xqcilia, xqcilo, xqcilsm, xqcisim, xqcisls, xqcisync, xwchc, zce, zcf, zclsd, zcmp, "
         "zcmt, zdinx, zfinx, zhinx, zhinxmin, zilsd, zilsd-4byte-align"},
};

#define EXTENSION(name) "\t.option arch, +" name "\n"

/* Those that both llvm-mc and GNU as 2.40 know, and Zicond, which needs a later one. */
static const AssemblerExtension extensions[] = {
    {"zbc", EXTENSION("zbc")},
    {"zbkb zk zkn zks", EXTENSION("zbkb")},
    {"zbkc zk zkn zks", EXTENSION("zbkc")},
    {"zbkx zk zkn zks", EXTENSION("zbkx")},
    {"zknd zk zkn", EXTENSION("zknd")},
    {"zkne zk zkn", EXTENSION("zkne")},
    {"zknh zk zkn", EXTENSION("zknh")},
    {"zkr zk", EXTENSION("zkr")},
    {"zksed zks", EXTENSION("zksed")},
    {"zksh zks", EXTENSION("zksh")},
    {"zawrs experimental-zawrs", EXTENSION("zawrs")},
    {"h", EXTENSION("h")},
    {"q", EXTENSION("q")},
    {"svinval", EXTENSION("svinval")},
    {"zfh", EXTENSION("zfh")},
    {"zfhmin", EXTENSION("zfhmin")},
    {"zicbom", EXTENSION("zicbom")},
    {"zicbop", EXTENSION("zicbop")},
    {"zicboz", EXTENSION("zicboz")},
    {"xtheadba", EXTENSION("xtheadba")},
    {"xtheadbb", EXTENSION("xtheadbb")},
    {"xtheadbs", EXTENSION("xtheadbs")},
    {"xtheadcmo", EXTENSION("xtheadcmo")},
    {"xtheadcondmov", EXTENSION("xtheadcondmov")},
    {"xtheadfmemidx", EXTENSION("xtheadfmemidx")},
    {"xtheadmac", EXTENSION("xtheadmac")},
    {"xtheadmemidx", EXTENSION("xtheadmemidx")},
    {"xtheadmempair", EXTENSION("xtheadmempair")},
    {"xtheadsync", EXTENSION("xtheadsync")},
    {"zicond experimental-zicond rvb23s64 rvb23u64", EXTENSION("zicond")},
};

const FeatureSettings rv_feature_settings = {
    .added = {added, COUNT_OF(added)},
    .extensions = extensions,
    .extension_count = COUNT_OF(extensions),
};
