/* The features of each CPU, as far as lathe makes use of them. */
#include "target/x86_64/x86.h"

/* The three levels are those of the psABI. Each CPU after them has all that the one in its definition has. */
#define LEVEL_1 "x87,sse2"
#define LEVEL_2 LEVEL_1 ",cx16,sse4.2,popcnt"
#define LEVEL_3 LEVEL_2 ",avx2,bmi,bmi2,f16c,fma,lzcnt,movbe,xsave"
#define AVX512 ",avx512cd,avx512dq,avx512bw,avx512vl"
#define LATER_AVX512 AVX512 ",avx512vnni,avx512ifma,avx512vpopcntdq,avx512vbmi,avx512vbmi2,avx512bitalg"
#define NARROW ",prefer-256-bit"

#define SILVERMONT LEVEL_2 ",pclmul,movbe,rdrnd,prfchw"
#define GOLDMONT SILVERMONT ",aes,sha,rdseed,xsave,clflushopt"
#define HASWELL LEVEL_3 ",pclmul,rdrnd"
#define BROADWELL HASWELL ",adx,rdseed,prfchw"
#define SKYLAKE BROADWELL ",aes,clflushopt"
#define SKYLAKE_SERVER SKYLAKE AVX512 NARROW ",clwb"
#define ICE_LAKE SKYLAKE LATER_AVX512 NARROW ",sha,vaes,vpclmulqdq,gfni"
#define ALDER_LAKE SKYLAKE ",sha,clwb,vaes,vpclmulqdq,gfni,avxvnni"
#define ARROW_LAKE ALDER_LAKE ",avxifma,avxneconvert,avxvnniint8"
#define LUNAR_LAKE ARROW_LAKE ",avxvnniint16,sha512,sm3,sm4"
#define NOVA_LAKE LUNAR_LAKE LATER_AVX512 ",avx512bf16,avx512fp16"

#define BARCELONA LEVEL_1 ",sse4a,cx16,popcnt,lzcnt,prfchw"
#define BULLDOZER BARCELONA ",avx,aes,pclmul,xsave"
#define ZEN SKYLAKE ",sse4a,sha"
#define ZEN_3 ZEN ",clwb,vaes,vpclmulqdq"
#define ZEN_4 ZEN_3 LATER_AVX512 ",gfni,avx512bf16"

/* Those of LLVM's CPUs that can run 64-bit code. */
static const struct {
    const char *names, *features;
} cpus[] = {
    {"x86-64 generic", LEVEL_1},
    {"x86-64-v2 nehalem corei7 core_i7_sse4_2", LEVEL_2},
    {"x86-64-v3", LEVEL_3},
    {"x86-64-v4", LEVEL_3 AVX512 NARROW},

    {"nocona", LEVEL_1 ",sse3,cx16"},
    {"core2 core_2_duo_ssse3", LEVEL_1 ",ssse3,cx16"},
    {"penryn core_2_duo_sse4_1", LEVEL_1 ",sse4.1,cx16"},
    {"westmere core_aes_pclmulqdq", LEVEL_2 ",pclmul"},
    {"sandybridge corei7-avx core_2nd_gen_avx", LEVEL_2 ",avx,pclmul,xsave"},
    {"ivybridge core-avx-i core_3rd_gen_avx", LEVEL_2 ",f16c,pclmul,rdrnd,xsave"},
    {"haswell core-avx2 core_4th_gen_avx core_4th_gen_avx_tsx", HASWELL},
    {"broadwell core_5th_gen_avx core_5th_gen_avx_tsx", BROADWELL},
    {"skylake", SKYLAKE},
    {"skylake-avx512 skylake_avx512 skx", SKYLAKE_SERVER},
    {"cascadelake", SKYLAKE_SERVER ",avx512vnni"},
    {"cooperlake", SKYLAKE_SERVER ",avx512vnni,avx512bf16"},
    {"cannonlake", SKYLAKE AVX512 NARROW ",sha,avx512ifma,avx512vbmi"},
    {"icelake-client icelake_client rocketlake", ICE_LAKE},
    {"icelake-server icelake_server tigerlake", ICE_LAKE ",clwb"},
    {"sapphirerapids emeraldrapids graniterapids graniterapids-d graniterapids_d",
     ICE_LAKE ",clwb,amx-tile,avxvnni,avx512bf16,avx512fp16"},
    {"alderlake raptorlake meteorlake gracemont", ALDER_LAKE},
    {"arrowlake sierraforest grandridge", ARROW_LAKE},
    {"lunarlake arrowlake-s arrowlake_s pantherlake wildcatlake clearwaterforest", LUNAR_LAKE},
    {"novalake", NOVA_LAKE},
    {"diamondrapids", NOVA_LAKE NARROW ",amx-tile"},
    {"knl mic_avx512", BROADWELL ",aes,avx512cd"},
    {"knm", BROADWELL ",aes,avx512cd,avx512vpopcntdq"},

    {"bonnell atom", LEVEL_1 ",ssse3,cx16,movbe"},
    {"silvermont slm atom_sse4_2", SILVERMONT},
    {"goldmont goldmont-plus goldmont_plus atom_sse4_2_movbe", GOLDMONT},
    {"tremont", GOLDMONT ",clwb,gfni"},

    {"k8 opteron athlon64 athlon-fx", LEVEL_1 ",prfchw"},
    {"k8-sse3 opteron-sse3 athlon64-sse3", LEVEL_1 ",sse3,cx16,prfchw"},
    {"amdfam10 barcelona", BARCELONA},
    {"btver1", BARCELONA ",ssse3"},
    {"btver2", BULLDOZER ",bmi,movbe,f16c"},
    {"bdver1", BULLDOZER},
    {"bdver2 bdver3", BULLDOZER ",bmi,f16c,fma"},
    {"bdver4", HASWELL ",sse4a,aes,prfchw"},
    {"znver1", ZEN},
    {"znver2", ZEN ",clwb"},
    {"znver3", ZEN_3},
    {"znver4", ZEN_4},
    {"znver5", ZEN_4 ",avxvnni"},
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
    NOTE("avx512ifma", X86_HAS_AVX512IFMA);
    NOTE("avx512vbmi2", X86_HAS_AVX512VBMI2);
    NOTE("avx512bitalg", X86_HAS_AVX512BITALG);
    NOTE("avx512vpopcntdq", X86_HAS_AVX512VPOPCNTDQ);
    NOTE("avx512bf16", X86_HAS_AVX512BF16);
    NOTE("sse4a", X86_HAS_SSE4A);
    NOTE("gfni", X86_HAS_GFNI);
    NOTE("vpclmulqdq", X86_HAS_VPCLMULQDQ | X86_HAS_VAES);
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
    if (*features & X86_HAS_SOFT_FLOAT) apply_features(&x86_isa, TEXT("-x87,-sse"), features);
    if (uses_largest_vectors(attributes, *features))
        *features |= X86_HAS_ZMM;
    else
        *features &= ~X86_HAS_ZMM;
}

static const char *list_cpus(unsigned row) { return row < COUNT_OF(cpus) ? cpus[row].names : NULL; }

const CpuModel x86_cpus = {
    .default_cpu = "x86-64",
    .cpu_features = cpu_features,
    .list_cpus = list_cpus,
    .settle_features = settle_features,
    .settings = &x86_feature_settings,
};
