; For RISC-V, whose libgcc 12 has no conversions of half. These are the instructions of Zfh, which qemu has.

; llc's callers may leave zeros above the half, which the instruction would take for a NaN.
define weak float @__extendhfsf2(float %register) #0 {
  %bits = bitcast float %register to i32
  %low = trunc i32 %bits to i16
  %x = bitcast i16 %low to half
  %wide = fpext half %x to float
  ret float %wide
}

define weak half @__truncsfhf2(float %x) #0 {
  %short = fptrunc float %x to half
  ret half %short
}

define weak half @__truncdfhf2(double %x) #0 {
  %short = fptrunc double %x to half
  ret half %short
}

; Cutting to double's digits keeps a sticky bit, so that only the last step rounds.
define weak half @__trunctfhf2(fp128 %x) #0 {
  %bits = bitcast fp128 %x to i128
  %low = and i128 %bits, u0xFFFFFFFFFFFFFFFF
  %carry = add i128 %low, u0xFFFFFFFFFFFFFFFF
  %sticky = or i128 %bits, %carry
  %cut = and i128 %sticky, u0xFFFFFFFFFFFFFFFF0000000000000000
  %long = bitcast i128 %cut to fp128
  %exact = fptrunc fp128 %long to double
  %short = call half @__truncdfhf2(double %exact)
  ret half %short
}

attributes #0 = { nounwind "target-features"="+m,+a,+f,+d,+c,+zfh" }
