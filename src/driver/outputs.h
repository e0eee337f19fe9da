/* Turns the units into the files that were asked for. */
#pragma once
#include "code/unit.h"
#include "driver/compile.h"

/* Sets the result's output to the object, and adds the file of split debug information where there is to be one. */
void write_object_files(const OutputOptions *output, Unit **units, CompileResult *result);
/* Adds that file from an object that the system's assembler has made. The object keeps its copy of the sections. */
void split_assembled_object(const OutputChoices *choices, Text object, CompileResult *result);
/* Adds the file that lists the size of each function's frame. */
void write_stack_usage(const OutputOptions *output, Unit *const *units, CompileResult *result);
