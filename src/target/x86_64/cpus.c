/* The features of each CPU, as far as lathe makes use of them. */
#include "target/x86_64/x86.h"

/* The three levels are those of the psABI. Each CPU after them has all that the one in its definition has. */
#define LEVEL_1 "x87,sse2"
#define LEVEL_2 LEVEL_1 ",cx16,sse4.2,popcnt"
#define LEVEL_3 LEVEL_2 ",avx2,bmi,bmi2,f16c,fma,lzcnt,movbe,xsave"
#define HASWELL LEVEL_3 ",pclmul,rdrnd"
#define BROADWELL HASWELL ",adx,rdseed,prfchw"
#define SKYLAKE BROADWELL ",aes,clflushopt"
#define ALDER_LAKE SKYLAKE ",sha,clwb,vaes,vpclmulqdq"
#define AVX512 ",avx512cd,avx512dq,avx512bw,avx512vl"
#define ICE_LAKE ALDER_LAKE AVX512 ",avx512vnni,avx512ifma,avx512vpopcntdq,avx512vbmi,avx512vbmi2,avx512bitalg,gfni"
#define NARROW ",prefer-256-bit"

static const struct {
    const char *names, *features;
} cpus[] = {
    {"x86-64 generic k8 opteron athlon64 athlon-fx", LEVEL_1},
    {"nocona k8-sse3 opteron-sse3 athlon64-sse3", LEVEL_1 ",sse3"},
    {"amdfam10 barcelona btver1", LEVEL_1 ",sse3,cx16,popcnt,lzcnt"},
    {"core2 core_2_duo_ssse3 bonnell atom", LEVEL_1 ",ssse3,cx16"},
    {"penryn core_2_duo_sse4_1", LEVEL_1 ",sse4.1,cx16"},
    {"x86-64-v2 nehalem corei7 core_i7_sse4_2", LEVEL_2},
    {"westmere silvermont slm atom_sse4_2 core_aes_pclmulqdq", LEVEL_2 ",pclmul"},
    {"goldmont goldmont-plus goldmont_plus atom_sse4_2_movbe tremont",
     LEVEL_2 ",pclmul,aes,sha,movbe,rdrnd,rdseed,prfchw,xsave,clflushopt"},
    {"sandybridge corei7-avx core_2nd_gen_avx", LEVEL_2 ",avx,pclmul,xsave"},
    {"ivybridge core-avx-i core_3rd_gen_avx", LEVEL_2 ",f16c,pclmul,rdrnd,xsave"},
    {"btver2 bdver1 bdver2 bdver3", LEVEL_2 ",avx,aes,pclmul,lzcnt,prfchw,xsave"},
    {"x86-64-v3", LEVEL_3},
    {"x86-64-v4", LEVEL_3 AVX512 NARROW},
    {"knl knm mic_avx512", BROADWELL ",aes,avx512cd"},
    {"haswell core-avx2 core_4th_gen_avx core_4th_gen_avx_tsx bdver4", HASWELL},
    {"broadwell core_5th_gen_avx core_5th_gen_avx_tsx", BROADWELL},
    {"skylake", SKYLAKE},
    {"znver1 znver2", SKYLAKE ",sha"},
    {"skylake-avx512 skylake_avx512 skx", SKYLAKE AVX512 NARROW ",clwb"},
    {"cascadelake cooperlake", SKYLAKE AVX512 NARROW ",clwb,avx512vnni"},
    {"cannonlake", SKYLAKE AVX512 NARROW ",sha,avx512ifma,avx512vbmi"},
    {"znver3 alderlake raptorlake meteorlake gracemont arrowlake arrowlake-s lunarlake pantherlake sierraforest "
     "arrowlake_s wildcatlake grandridge clearwaterforest",
     ALDER_LAKE},
    {"znver4 znver5", ICE_LAKE},
    {"icelake-client icelake-server icelake_client icelake_server novalake rocketlake tigerlake", ICE_LAKE NARROW},
    {"sapphirerapids emeraldrapids graniterapids graniterapids-d graniterapids_d diamondrapids",
     ICE_LAKE NARROW ",amx-tile"},
};

/* For -mcpu=native. Some features are inferred from one that came at the same time or later. */
static FeatureSet host_features(void) {
    FeatureSet features = X86_HAS_X87 | X86_HAS_SSE | X86_HAS_SSE2;
#if defined(__x86_64__)
#define NOTE(name, flags) features |= __builtin_cpu_supports(name) ? (flags) : 0
    NOTE("sse3", X86_HAS_SSE3);
    NOTE("ssse3", X86_HAS_SSSE3 | X86_HAS_CX16);
    NOTE("sse4.1", X86_HAS_SSE4_1);
    NOTE("sse4.2", X86_HAS_SSE4_2 | X86_HAS_CRC32);
    NOTE("popcnt", X86_HAS_POPCNT);
    NOTE("aes", X86_HAS_AES);
    NOTE("pclmul", X86_HAS_PCLMUL);
    NOTE("avx", X86_HAS_AVX | X86_HAS_XSAVE);
    NOTE("fma", X86_HAS_FMA | X86_HAS_F16C);
    NOTE("bmi", X86_HAS_BMI | X86_HAS_LZCNT);
    NOTE("bmi2", X86_HAS_BMI2 | X86_HAS_MOVBE);
    NOTE("avx2", X86_HAS_AVX2);
    NOTE("avx512f", X86_HAS_AVX512F);
    NOTE("avx512cd", X86_HAS_AVX512CD);
    NOTE("avx512dq", X86_HAS_AVX512DQ);
    NOTE("avx512bw", X86_HAS_AVX512BW);
    NOTE("avx512vl", X86_HAS_AVX512VL);
    NOTE("avx512vbmi", X86_HAS_AVX512VBMI);
    NOTE("avx512vnni", X86_HAS_AVX512VNNI);
#endif
    return features;
}

static bool cpu_features(Text cpu, FeatureSet *features) {
    if (text_is(cpu, "native")) {
        *features = host_features();
        return true;
    }
    *features = 0;
    for (size_t i = 0; i < COUNT_OF(cpus); i++) {
        if (!is_word_of(cpus[i].names, cpu)) continue;
        apply_features(&x86_isa, text_of(cpus[i].features), features);
        return true;
    }
    return false;
}

/* By the function's own preference, or else by that of the CPU that it is tuned for. */
static bool prefers_narrow_vectors(const Attributes *attributes, FeatureSet features) {
    uint64_t preferred = 0;
    if (text_to_number(string_attribute(attributes, "prefer-vector-width"), 10, &preferred)) return preferred < 512;
    Text tuned_for = string_attribute(attributes, "tune-cpu");
    if (tuned_for.size) cpu_features(tuned_for, &features);
    return features & X86_HAS_PREFER_256_BIT;
}

/* As in LLVM, since it decides how vectors are passed: a function that says it needs no more than 256 bits, and is
 * tuned to prefer those, leaves the larger registers alone. */
static bool uses_largest_vectors(const Attributes *attributes, FeatureSet features) {
    if (!(features & X86_HAS_AVX512F)) return false;
    if (!(features & X86_HAS_AVX512VL)) return true;
    uint64_t needed = 0;
    bool states_need = text_to_number(string_attribute(attributes, "min-legal-vector-width"), 10, &needed);
    if (!states_need || needed > 256) return true;
    return !prefers_narrow_vectors(attributes, features) &&
           !text_contains(string_attribute(attributes, "target-features"), "-evex512");
}

static void settle_features(const Attributes *attributes, FeatureSet *features) {
    if (uses_largest_vectors(attributes, *features))
        *features |= X86_HAS_ZMM;
    else
        *features &= ~X86_HAS_ZMM;
}

const CpuModel x86_cpus = {
    .default_cpu = "x86-64",
    .cpu_features = cpu_features,
    .settle_features = settle_features,
    .settings = &x86_feature_settings,
};
