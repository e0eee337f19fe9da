; llc calls these two, and libgcc 12 lacks them.
define weak bfloat @__truncsfbf2(float %x) {
  %bits = bitcast float %x to i32
  %upper = lshr i32 %bits, 16
  %odd = and i32 %upper, 1
  %half = add i32 %odd, 32767
  %sum = add i32 %bits, %half
  %is_nan = fcmp uno float %x, %x
  %rounded = select i1 %is_nan, i32 -1, i32 %sum
  %shifted = lshr i32 %rounded, 16
  %short = trunc i32 %shifted to i16
  %result = bitcast i16 %short to bfloat
  ret bfloat %result
}

; Cutting to float's digits keeps a sticky bit, so that only the last step rounds.
define weak bfloat @__truncdfbf2(double %x) {
  %bits = bitcast double %x to i64
  %low = and i64 %bits, u0xFFFFFFFFF
  %carry = add i64 %low, u0xFFFFFFFFF
  %sticky = or i64 %bits, %carry
  %cut = and i64 %sticky, u0xFFFFFFF000000000
  %short = bitcast i64 %cut to double
  %exact = fptrunc double %short to float
  %result = call bfloat @__truncsfbf2(float %exact)
  ret bfloat %result
}
