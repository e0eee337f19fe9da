/* The string attributes that LLVM 15 to 22 read, on functions, calls and variables. */
#include "settings/settings.h"

static const Setting rows[] = {
    /* The CPU. */
    {HONOURED, .names = "target-cpu, target-features, tune-cpu, min-legal-vector-width, prefer-vector-width"},
    {HONOURED, .names = "use-soft-float", .values = "true, false"},
    /* The frame. The second row is an older spelling of the first. */
    {HONOURED, .names = "frame-pointer", .values = "none, reserved, non-leaf, non-leaf-no-reserve, all"},
    {HONOURED, .names = "no-frame-pointer-elim, no-frame-pointer-elim-non-leaf"},
    {HONOURED, .names = "stackrealign, no_caller_saved_registers"},
    /* Calls, switches and traps. */
    {HONOURED,
     .names = "disable-tail-calls, no-jump-tables, no-builtins, no-builtin-memcmp, no-builtin-bcmp, trap-func-name"},
    /* Fast math. */
    {HONOURED, .names = "no-nans-fp-math, reciprocal-estimates"},
    /* Diagnostics. */
    {HONOURED, .names = "dontcall-error, dontcall-warn, warn-stack-size"},
    /* Section pragmas. Functions had the last one until LLVM 18. */
    {HONOURED, .names = "bss-section, data-section, rodata-section, relro-section, implicit-section-name"},
    /* Protection. Inline probes do the work of zig's and Rust's probe functions. */
    {HONOURED, .names = "stack-protector-buffer-size, stack-probe-size", .values = ANY_NUMBER},
    {HONOURED, .names = "probe-stack", .values = NO_VALUE ", inline-asm, __zig_probe_stack, __rust_probestack"},
    {HONOURED, .names = "branch-target-enforcement", .values = NO_VALUE ", true, false"},
    {HONOURED, .names = "sign-return-address", .values = "none, non-leaf, all"},
    {HONOURED, .names = "sign-return-address-key", .values = "a_key, b_key"},
    {HONOURED, .names = "zero-call-used-regs",
     .values = "skip, used-gpr-arg, used-gpr, used-arg, used, all-gpr-arg, all-gpr, all-arg, all"},
    /* Instrumentation. */
    {HONOURED, .names = "patchable-function-entry, patchable-function-prefix", .values = ANY_NUMBER},
    {HONOURED, .names = "patchable-function", .values = "prologue-short-redirect"},
    {HONOURED,
     .names = "patchable-function-entry-section, fentry-call, instrument-function-entry, instrument-function-exit, "
              "instrument-function-entry-inlined, instrument-function-exit-inlined"},

    /* These permit less exact arithmetic, for which lathe goes by each instruction's flags. */
    {HARMLESS, .names = "no-trapping-math, no-infs-fp-math, no-signed-zeros-fp-math, unsafe-fp-math, "
                        "approx-func-fp-math, less-precise-fpmad, denormal-fp-math, denormal-fp-math-f32"},
    /* Lathe's code is like this anyway: it outlines nothing, reaches thread-locals through the thread pointer, returns
     * only to where it was called from, and takes null for an address like any other. */
    {HARMLESS, .names = "nooutline, indirect-tls-seg-refs, guarded-control-stack, null-pointer-is-valid"},
    /* These excuse a function from work that is never wrong. */
    {HARMLESS, .names = "no-realign-stack, no-stack-arg-probe"},
    /* With these values they ask for nothing. */
    {HARMLESS, .names = "branch-protection-pauth-lr", .values = "false"},
    {HARMLESS, .names = "function-instrument", .values = "xray-never"},
    /* They only adjust something that is refused: XRay, pointer authentication, statepoints or SME. */
    {HARMLESS,
     .names = "xray-ignore-loops, xray-log-args, xray-skip-entry, xray-skip-exit, ptrauth-auth-traps, statepoint-id, "
              "statepoint-num-patch-bytes, gc-leaf-function, aarch64_expanded_pstate_za, aarch64_zt0_undef"},
    /* Only the optimizer, the sanitizers' passes and LTO read these, or they are hints of speed. */
    {HARMLESS,
     .names = "alloc-family, alloc-variant-zeroed, call-inline-cost, call-threshold-bonus, cfi-canonical-jump-table, "
              "function-inline-cost, function-inline-cost-multiplier, function-inline-threshold, "
              "inline-max-stacksize, instcombine-no-verify-fixpoint, llvm.assume, memprof, modular-format, "
              "no-inline-line-tables, no_openmp, no_openmp_constructs, no_openmp_routines, no_sanitize_thread, "
              "objc_arc_inert, omp_target_num_teams, omp_target_thread_limit, polly-optimized, "
              "profile-checksum-mismatch, profile-sample-accurate, sample-profile-suffix-elision-policy, "
              "sanitize_thread_no_checking_at_run_time, thinlto-internalize, thunk, tls-load-hoist, "
              "use-sample-profile, vector-function-abi-variant"},
    /* LLVM reads these only for Windows or AIX. object/coff_module.c refuses some. */
    {HARMLESS, .names = "aix-small-tls, allow_direct_access_in_hot_patch_function, guard_nocf, loader-replaceable, "
                        "marked_for_windows_hot_patching, safeseh, save-reg-params, toc-data"},
    /* LLVM reads these only for other architectures. */
    {HARMLESS,
     .names = "__Mips16RetHelper, __spirv_backend_service_fun, backchain, bpf_fastcall, btf_ama, btf_type_id, "
              "calls-enqueue-kernel, cmse_nonsecure_call, cmse_nonsecure_entry, device-fini, device-init, "
              "enable-maximal-reconvergence, hw-shadow-stack, kernel, long-call, micromips, mips16, mips16_fp_stub, "
              "no-prototype, nomicromips, nomips16, packed-stack, referenced-indirectly, runtime-handle, save-fp, "
              "saveS2, short-call, signal, systemz-instrument-function-entry, uniform-work-group-size"},

    /* Tracing and patching. */
    {REFUSED, .names = "mnop-mcount, mrecord-mcount, xray-instruction-threshold"},
    /* Other stacks and conventions. */
    {REFUSED, .names = "split-stack, interrupt"},
    {REFUSED, .names = "no_callee_saved_registers", .binds_callers = true},
    /* Pointer authentication. */
    {REFUSED, .names = "ptrauth-returns, ptrauth-calls, ptrauth-indirect-gotos, aarch64-jump-table-hardening"},
    /* SME. An ordinary function may call those of the first row as it calls any other. */
    {REFUSED, .names = "aarch64_pstate_sm_body, aarch64_pstate_sm_compatible, aarch64_new_za, aarch64_new_zt0, "
                       "aarch64_za_state_agnostic, aarch64_pstate_za_new, aarch64_pstate_za_preserved"},
    {REFUSED,
     .names = "aarch64_pstate_sm_enabled, aarch64_in_za, aarch64_out_za, aarch64_inout_za, aarch64_preserves_za, "
              "aarch64_in_zt0, aarch64_out_zt0, aarch64_inout_zt0, aarch64_preserves_zt0, aarch64_pstate_za_shared",
     .binds_callers = true},
};

const SettingTable string_attributes = {rows, COUNT_OF(rows)};
