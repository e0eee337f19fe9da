/* The legalizer rewrites any operation on any type into those that the target has a rule for. */
#pragma once
#include "machine/target.h"

/* Also places the arguments of calls. A function that is legal already is only read. */
void legalize(Function *function);
