/* The module flags that LLVM 15 to 22 read. */
#include "settings/settings.h"

static const Setting rows[] = {
    /* Addressing, and the stack. */
    {HONOURED, .names = "Code Model, Large Data Threshold, PIE Level, RtLibUseGOT, override-stack-alignment"},
    /* The driver refuses any ABI but the platform's. */
    {HONOURED, .names = "target-abi"},
    /* Debug information. */
    {HONOURED, .names = "Dwarf Version, Debug Info Version"},
    /* Protection. */
    {HONOURED, .names = "stack-protector-guard", .values = "0, tls, global, sysreg"},
    {HONOURED, .names = "stack-protector-guard-reg, stack-protector-guard-offset, stack-protector-guard-symbol"},
    {HONOURED, .names = "cf-protection-branch, cf-protection-return, branch-target-enforcement, sign-return-address, "
                        "sign-return-address-all, sign-return-address-with-bkey, guarded-control-stack"},
    {HONOURED, .names = "kcfi, indirect_branch_cs_prefix"},
    {HONOURED, .names = "probe-stack", .values = "0, inline-asm"},
    {HONOURED, .names = "stack-probe-size", .values = ANY_NUMBER},

    /* With the other flags of Objective-C and Swift; see driver/image_info.c. */
    {HONOURED, .names = "Objective-C Image Info Section"},
    /* The optimizer then leaves calls of exported functions alone. */
    {HONOURED, .names = "SemanticInterposition"},
    /* The relocation model and each global's dso_local already say how to reach a symbol. */
    {HARMLESS, .names = "PIC Level, direct-access-external-data"},
    /* These are for functions that LLVM's passes create, and lathe creates none. */
    {HARMLESS, .names = "frame-pointer, uwtable, function_return_thunk_extern"},
    /* It is never wrong to tell a variadic callee how many vector registers it gets. */
    {HARMLESS, .names = "SkipRaxSetup"},
    /* Debuggers read 32-bit DWARF as well, and lathe's tracking of variables needs no help. */
    {HARMLESS, .names = "DWARF64, debug-info-assignment-tracking"},
    /* Profiles, which guide only the order and the speed of code. */
    {HARMLESS, .names = "CG Profile, ProfileSummary, CSProfileSummary"},
    /* The front end has computed KCFI's hashes, and a function's own attribute tells where they lie. */
    {HARMLESS, .names = "kcfi-hash, kcfi-offset"},
    /* Only the optimizer, the sanitizers' passes and LTO read these. */
    {HARMLESS,
     .names = "CFI Canonical Jump Tables, Cross-DSO CFI, EnableDataAccessProf, EnableSplitLTOUnit, "
              "EnableValueProfiling, LTOPostLink, MaxTLSAlign, MemProfProfileFilename, ThinLTO, UnifiedLTO, "
              "Unique Source File Identifier, Virtual Function Elim, alloc-token-extended, alloc-token-fast-abi, "
              "alloc-token-max, alloc-token-mode, cfi-normalize-integers, "
              "clang.arc.retainAutoreleasedReturnValueMarker, nosanitize_address, openmp, openmp-device, wchar_size"},
    /* LLVM reads these only for Windows, Apple's systems or z/OS. object/coff_module.c refuses some. */
    {HARMLESS, .names =
                   "CodeView, CodeViewGHash, RegCallv4, eh-asynch, import-call-optimization, ms-kernel, "
                   "winx64-eh-unwindv2, SDK Version, darwin.target_variant.SDK Version, darwin.target_variant.triple, "
                   "zos_cu_language, zos_le_char_mode, zos_product_id, zos_product_major_version, "
                   "zos_product_minor_version, zos_product_patchlevel, zos_translation_time"},
    /* Each function lists its own extensions, and small data only lets a linker shorten code. */
    {HARMLESS, .names = "riscv-isa, SmallDataLimit"},
    /* LLVM reads these only for other architectures. */
    {HARMLESS, .names = "NumRegisterParameters, amdhsa_code_object_version, float-abi, min_enum_size, "
                        "s390x-visible-vector-ABI"},
    /* Protections that lathe lacks. A front end writes 0 where they are off. */
    {HARMLESS,
     .names = "kcfi-arity, ibt-seal, cfguard, ehcontguard, "
              "branch-protection-pauth-lr, ptrauth-elf-got, ptrauth-sign-personality, aarch64-elf-pauthabi-platform, "
              "aarch64-elf-pauthabi-version",
     .values = "0"},

    /* It asks for a section that lathe does not write. */
    {REFUSED, .names = "Linker Options"},
};

const SettingTable module_flags = {rows, COUNT_OF(rows)};
