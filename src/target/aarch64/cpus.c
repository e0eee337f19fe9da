/* The features of each CPU that LLVM 22 knows, besides NEON, as far as lathe makes use of them. */
#include "target/aarch64/aarch64.h"

#if defined(__aarch64__)
#include <sys/auxv.h>
#endif

static const struct {
    const char *names, *features;
} cpus[] = {
    {"generic", ""},
    {"cortex-r82 cortex-r82ae", "crc,lse,rdm,rcpc,jsconv,complxnum,dotprod,fp16fml"},
    {"apple-a7 apple-a8 apple-a9 cyclone", "crypto"},
    {"cortex-a34 cortex-a35 cortex-a53 cortex-a57 cortex-a72 cortex-a73 exynos-m3 kryo thunderx thunderxt81 "
     "thunderxt83 thunderxt88",
     "crypto,crc"},
    {"apple-a10 falkor", "crypto,crc,rdm"},
    {"thunderx2t99", "v8.1a,crypto"},
    {"a64fx", "v8.2a,crypto,complxnum,fullfp16"},
    {"exynos-m4 exynos-m5", "v8.2a,crypto,dotprod,fullfp16"},
    {"apple-a11 carmel", "v8.2a,crypto,fullfp16"},
    {"tsv110", "v8.2a,crypto,jsconv,complxnum,dotprod,fp16fml"},
    {"cortex-a55 cortex-a65 cortex-a65ae cortex-a75 cortex-a76 cortex-a76ae cortex-a77 cortex-a78 cortex-a78ae "
     "cortex-a78c cortex-x1 cortex-x1c neoverse-e1 neoverse-n1",
     "v8.2a,crypto,rcpc,dotprod,fullfp16"},
    {"thunderx3t110", "v8.3a,crypto"},
    {"apple-a12 apple-s4 apple-s5", "v8.3a,crypto,fullfp16"},
    {"saphira", "v8.4a,crypto"},
    {"apple-a14 apple-m1", "v8.4a,crypto,fptoint,sha3,fp16fml"},
    {"neoverse-512tvb neoverse-v1", "v8.4a,crypto,i8mm,bf16,sha3,sm4,fp16fml"},
    {"apple-a13 apple-s6 apple-s7 apple-s8", "v8.4a,crypto,sha3,fp16fml"},
    {"grace", "v8.5a,crypto,i8mm,bf16,sha3,sm4,fp16fml"},
    {"cobalt-100 cortex-a510 cortex-a710 cortex-a715 cortex-x2 cortex-x3 neoverse-n2 neoverse-v2",
     "v8.5a,i8mm,bf16,fp16fml"},
    {"ampere1 apple-a15 apple-a16 apple-a17 apple-a18 apple-a19 apple-latest apple-m2 apple-m3 apple-m4 apple-m5 "
     "apple-s10 apple-s9",
     "v8.6a,crypto,sha3,fp16fml"},
    {"oryon-1", "v8.6a,crypto,sha3,sm4"},
    {"ampere1a ampere1b gb10", "v8.6a,crypto,sha3,sm4,fp16fml"},
    {"fujitsu-monaka olympus", "v8.6a,crypto,sha3,sm4,fp16fml,lut,faminmax,fp8dot2,fp8dot4,fp8fma"},
    {"ampere1c", "v8.6a,crypto,sha3,sm4,fp16fml,lut,faminmax,fp8fma"},
    {"c1-nano c1-premium c1-pro c1-ultra cortex-a320 cortex-a520 cortex-a520ae cortex-a720 cortex-a720ae cortex-a725 "
     "cortex-x4 cortex-x925 neoverse-n3 neoverse-v3 neoverse-v3ae",
     "v8.6a,fp16fml"},
};

static FeatureSet host_features(void) {
    FeatureSet features = A64_HAS_FP_ARMV8 | A64_HAS_NEON;
#if defined(__aarch64__)
#define NOTE(capability, flags) features |= getauxval(AT_HWCAP) & (capability) ? (flags) : 0
    NOTE(HWCAP_AES, A64_HAS_AES);
    NOTE(HWCAP_SHA2, A64_HAS_SHA2);
    NOTE(HWCAP_CRC32, A64_HAS_CRC);
    NOTE(HWCAP_ATOMICS, A64_HAS_LSE);
    NOTE(HWCAP_USCAT, A64_HAS_LSE2);
    NOTE(HWCAP_ASIMDHP, A64_HAS_FULLFP16);
    NOTE(HWCAP_ASIMDRDM, A64_HAS_RDM);
    NOTE(HWCAP_ASIMDDP, A64_HAS_DOTPROD);
    NOTE(HWCAP_LRCPC, A64_HAS_RCPC);
#endif
    return features;
}

static bool cpu_features(Text cpu, FeatureSet *features) {
    *features = 0;
    if (text_is(cpu, "native")) {
        *features = host_features();
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(cpus); i++) {
        if (!is_word_of(cpus[i].names, cpu)) continue;
        *features = A64_HAS_FP_ARMV8 | A64_HAS_NEON;
        apply_features(&a64_isa, text_of(cpus[i].features), features);
        return true;
    }
    return false;
}

static const char *list_cpus(unsigned row) { return row < COUNT_OF(cpus) ? cpus[row].names : NULL; }

const CpuModel a64_cpus = {
    .default_cpu = "generic",
    .cpu_features = cpu_features,
    .list_cpus = list_cpus,
    .settings = &a64_feature_settings,
};
