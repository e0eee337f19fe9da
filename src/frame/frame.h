/* The frame pass: gives allocated code its stack frame, its prologue and its epilogue. */
#pragma once
#include "frame/frame_code.h"

/* Fills in `code->frame`, and the offset of each slot. */
void build_frame(MachineFunction *code);

/* slots.c: gives each local slot an offset below `top`, which is negative or zero, and returns the lowest. The slots
 * that need short offsets most go at the top, or with `from_bottom` at the bottom. */
int64_t place_slots(const MachineFunction *code, int64_t top, bool from_bottom);

/* prologue.c: writes the prologue and the epilogue of a frame that is laid out. */
void write_frame_code(MachineFunction *code);
/* What follows the epilogue in a function that pops its arguments. The signature is a return's or a tail call's. */
InstVector write_popping(MachineFunction *code, const Signature *exit);
