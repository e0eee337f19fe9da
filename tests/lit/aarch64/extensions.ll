; Extensions that fold, and those that need no instruction.
; RUN: lathe -O0 -mtriple=aarch64-linux-gnu -verify-machineinstrs %s -o - | FileCheck %s

; CHECK-LABEL: {{^}}shift_of_zext:
; CHECK: ubfiz x0, x0, #7, #32
define i64 @shift_of_zext(i32 %a) {
  %e = zext i32 %a to i64
  %r = shl i64 %e, 7
  ret i64 %r
}

; CHECK-LABEL: {{^}}shift_of_sext:
; CHECK: sbfx w0, w0, #3, #5
define i32 @shift_of_sext(i8 %a) {
  %e = sext i8 %a to i32
  %r = ashr i32 %e, 3
  ret i32 %r
}

; CHECK-LABEL: {{^}}sext_bit:
; CHECK: sbfx x0, x0, #0, #1
define i64 @sext_bit(i1 %a) {
  %r = sext i1 %a to i64
  ret i64 %r
}

; CHECK-LABEL: {{^}}zext_bit:
; CHECK: and w0, w0, #0x1
define i32 @zext_bit(i1 %a) {
  %r = zext i1 %a to i32
  ret i32 %r
}

; CHECK-LABEL: {{^}}extended_load:
; CHECK: ldrsh x0, [x0]
; CHECK-NEXT: ret
define i64 @extended_load(ptr %p) {
  %a = load i16, ptr %p
  %r = sext i16 %a to i64
  ret i64 %r
}

; CHECK-LABEL: {{^}}shared_load:
; CHECK: ldrb
; CHECK-NOT: uxtb
; CHECK: ret
define i32 @shared_load(ptr %p, ptr %q) {
  %a = load i8, ptr %p
  store i8 %a, ptr %q
  %r = zext i8 %a to i32
  ret i32 %r
}

; CHECK-LABEL: {{^}}extended_arguments:
; CHECK-NOT: xt
; CHECK: mul w0, w0, w1
define i32 @extended_arguments(i8 zeroext %a, i16 signext %b) {
  %x = zext i8 %a to i32
  %y = sext i16 %b to i32
  %r = mul i32 %x, %y
  ret i32 %r
}

; CHECK-LABEL: {{^}}signed_result:
; CHECK: sxtb w0, w0
define signext i8 @signed_result(i8 %a) {
  ret i8 %a
}

; CHECK-LABEL: {{^}}unsigned_result:
; CHECK: uxth w0, w0
define zeroext i16 @unsigned_result(i16 %a) {
  ret i16 %a
}
