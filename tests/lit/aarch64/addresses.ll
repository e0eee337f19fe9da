; Every address mode.
; RUN: lathe -O0 -mtriple=aarch64-linux-gnu -verify-machineinstrs %s -o - | FileCheck %s

@word = dso_local global i32 0, align 4

@far = external global i32

; CHECK-LABEL: {{^}}scaled_offset:
; CHECK: ldr x0, [x0, #32760]
define i64 @scaled_offset(ptr %p) {
  %a = getelementptr i64, ptr %p, i64 4095
  %r = load i64, ptr %a
  ret i64 %r
}

; CHECK-LABEL: {{^}}unscaled_offset:
; CHECK: ldr x0, [x0, #-3]
define i64 @unscaled_offset(ptr %p) {
  %a = getelementptr i8, ptr %p, i64 -3
  %r = load i64, ptr %a
  ret i64 %r
}

; CHECK-LABEL: {{^}}index:
; CHECK: ldrb w0, [x0, x1]
define i8 @index(ptr %p, i64 %i) {
  %a = getelementptr i8, ptr %p, i64 %i
  %r = load i8, ptr %a
  ret i8 %r
}

; CHECK-LABEL: {{^}}scaled_index:
; CHECK: str d0, [x0, x1, lsl #3]
define void @scaled_index(ptr %p, i64 %i, double %x) {
  %a = getelementptr double, ptr %p, i64 %i
  store double %x, ptr %a
  ret void
}

; CHECK-LABEL: {{^}}signed_index:
; CHECK: ldr w0, [x0, w1, sxtw #2]
define i32 @signed_index(ptr %p, i32 %i) {
  %a = getelementptr i32, ptr %p, i32 %i
  %r = load i32, ptr %a
  ret i32 %r
}

; CHECK-LABEL: {{^}}unsigned_index:
; CHECK: ldrb w0, [x0, w1, uxtw]
define i8 @unsigned_index(ptr %p, i32 %i) {
  %e = zext i32 %i to i64
  %a = getelementptr i8, ptr %p, i64 %e
  %r = load i8, ptr %a
  ret i8 %r
}

; CHECK-LABEL: {{^}}near_symbol:
; CHECK: adrp x0, word
; CHECK-NEXT: ldr w0, [x0, :lo12:word]
define i32 @near_symbol() {
  %r = load i32, ptr @word
  ret i32 %r
}

; CHECK-LABEL: {{^}}less_aligned_symbol:
; CHECK: add x0, x0, :lo12:word
; CHECK-NEXT: ldr x0, [x0]
define i64 @less_aligned_symbol() {
  %r = load i64, ptr @word
  ret i64 %r
}

; CHECK-LABEL: {{^}}far_symbol:
; CHECK: adrp x0, :got:far
; CHECK-NEXT: ldr x0, [x0, :got_lo12:far]
define ptr @far_symbol() {
  ret ptr @far
}
