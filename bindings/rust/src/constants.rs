//! The header's enumerations. Their members are named as in LLVM's text.
#![allow(missing_docs)]

/// The format of a floating-point type.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Float {
    Half,
    Bfloat,
    Float,
    Double,
    X86Fp80,
    Fp128,
}

/// An operation on two values of one type.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Udiv,
    Sdiv,
    Urem,
    Srem,
    Shl,
    Lshr,
    Ashr,
    And,
    Or,
    Xor,
    Fadd,
    Fsub,
    Fmul,
    Fdiv,
    Frem,
}

/// Where an operand is a NaN, comparisons with `Fu` are true, and those with `Fo` are false.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Predicate {
    Foeq = 1,
    Fogt,
    Foge,
    Folt,
    Fole,
    Fone,
    Ford,
    Funo,
    Fueq,
    Fugt,
    Fuge,
    Fult,
    Fule,
    Fune,
    Eq = 32,
    Ne,
    Ugt,
    Uge,
    Ult,
    Ule,
    Sgt,
    Sge,
    Slt,
    Sle,
}

/// A conversion to another type.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cast {
    Trunc,
    Zext,
    Sext,
    Fptoui,
    Fptosi,
    Uitofp,
    Sitofp,
    Fptrunc,
    Fpext,
    Ptrtoint,
    Inttoptr,
    Bitcast,
}
