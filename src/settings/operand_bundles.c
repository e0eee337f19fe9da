/* The tags of operand bundles. */
#include "settings/settings.h"

static const Setting rows[] = {
    {HONOURED, .names = "kcfi"},

    /* Promises that llvm.assume makes, which lathe does not rely on. */
    {HARMLESS,
     .names = "align, cold, dereferenceable, dereferenceable_or_null, ignore, nonnull, noundef, separate_storage"},

    /* Garbage collection, Windows, Objective-C and GPUs. */
    {REFUSED, .names = "deopt, gc-transition, gc-live, funclet, cfguardtarget, preallocated, clang.arc.attachedcall, "
                       "convergencectrl"},
    /* Protections that lathe lacks. */
    {REFUSED, .names = "ptrauth, deactivation-symbol"},
};

const SettingTable operand_bundles = {rows, COUNT_OF(rows)};
