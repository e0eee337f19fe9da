#pragma once
#include "import/intrinsics.h"

extern const Intrinsic a64_expanded_intrinsics[];
