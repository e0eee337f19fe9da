/* The features of each CPU, as far as lathe makes use of them. */
#include "target/aarch64/aarch64.h"

#include <sys/auxv.h>

static const struct {
    const char *names, *features;
} cpus[] = {
    {"generic", "neon"},
    {"cortex-a34 cortex-a35 cortex-a53 cortex-a57 cortex-a72 cortex-a73 exynos-m3 falkor kryo thunderx", "crypto,crc"},
    {"thunderx2t99", "crypto,v8.1a"},
    {"a64fx carmel tsv110", "crypto,v8.2a,fullfp16"},
    {"cortex-a55 cortex-a65 cortex-a75 cortex-a76 cortex-a77 cortex-a78 cortex-a78c cortex-x1 neoverse-e1 neoverse-n1",
     "crypto,v8.2a,fullfp16,dotprod,rcpc"},
    {"apple-m1 apple-m2 apple-m3 apple-m4 neoverse-v1 ampere1 ampere1a", "crypto,sha3,v8.4a,fp16fml"},
    {"cortex-a510 cortex-a520 cortex-a710 cortex-a715 cortex-a720 cortex-a725 cortex-x2 cortex-x3 cortex-x4 "
     "cortex-x925 "
     "neoverse-n2 neoverse-n3 neoverse-v2 neoverse-v3 grace",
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
        apply_features(&a64_isa, text_of(cpus[i].features), features);
        return true;
    }
    return false;
}

const CpuModel a64_cpus = {
    .default_cpu = "generic",
    .cpu_features = cpu_features,
    .settings = &a64_feature_settings,
};
