; Clears the lowest set bit, the long way. docs/solver.md finds the short one.
define i32 @hot(i32 %x) {
  %place = call i32 @llvm.cttz.i32(i32 %x, i1 false)
  %bit = shl i32 1, %place
  %rest = xor i32 %x, %bit
  ret i32 %rest
}
