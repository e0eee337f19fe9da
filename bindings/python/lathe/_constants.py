"""The header's enumerations."""

from enum import IntEnum

OF_FUNCTION = -2
OF_RESULT = -1


class Float(IntEnum):
    """The format of a floating-point type."""

    HALF = 0
    BFLOAT = 1
    FLOAT = 2
    DOUBLE = 3
    X86_FP80 = 4
    FP128 = 5


class Binary(IntEnum):
    """An operation on two values of one type."""

    ADD = 0
    SUB = 1
    MUL = 2
    UDIV = 3
    SDIV = 4
    UREM = 5
    SREM = 6
    SHL = 7
    LSHR = 8
    ASHR = 9
    AND = 10
    OR = 11
    XOR = 12
    FADD = 13
    FSUB = 14
    FMUL = 15
    FDIV = 16
    FREM = 17


class Predicate(IntEnum):
    """Where an operand is a NaN, comparisons with FU are true, and those with FO are false."""

    FOEQ = 1
    FOGT = 2
    FOGE = 3
    FOLT = 4
    FOLE = 5
    FONE = 6
    FORD = 7
    FUNO = 8
    FUEQ = 9
    FUGT = 10
    FUGE = 11
    FULT = 12
    FULE = 13
    FUNE = 14
    EQ = 32
    NE = 33
    UGT = 34
    UGE = 35
    ULT = 36
    ULE = 37
    SGT = 38
    SGE = 39
    SLT = 40
    SLE = 41


class Cast(IntEnum):
    """A conversion to another type."""

    TRUNC = 0
    ZEXT = 1
    SEXT = 2
    FPTOUI = 3
    FPTOSI = 4
    UITOFP = 5
    SITOFP = 6
    FPTRUNC = 7
    FPEXT = 8
    PTRTOINT = 9
    INTTOPTR = 10
    BITCAST = 11
