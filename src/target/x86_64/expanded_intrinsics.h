#pragma once
#include "import/intrinsics.h"

extern const Intrinsic x86_expanded_intrinsics[];
