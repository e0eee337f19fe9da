/* The passes' own types, which the parts of a target name but do not look into here. */
#pragma once
#include "ir/builder.h"
#include "machine/isa.h"
#include "support/buffer.h"

typedef struct AsmArgument AsmArgument;
typedef struct Assembler Assembler;
typedef struct Emitter Emitter;
typedef struct FrameCode FrameCode;
typedef struct MachineFunction MachineFunction;
typedef struct MInst MInst;
typedef struct ObjectFormat ObjectFormat;
typedef struct Packet Packet;
typedef struct PacketModel PacketModel;
typedef struct Peephole Peephole;
typedef struct Selector Selector;
typedef struct UnwindFormat UnwindFormat;
