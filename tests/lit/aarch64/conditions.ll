; Branches and selects on conditions.
; RUN: lathe -O0 -mtriple=aarch64-linux-gnu -verify-machineinstrs %s -o - | FileCheck %s

; CHECK-LABEL: {{^}}zero:
; CHECK: cbz x0
define i32 @zero(i64 %a) {
  %c = icmp eq i64 %a, 0
  br i1 %c, label %t, label %f
f:
  ret i32 1
t:
  ret i32 2
}

; CHECK-LABEL: {{^}}bit:
; CHECK: tbz w0, #5
define i32 @bit(i32 %a) {
  %m = and i32 %a, 32
  %c = icmp eq i32 %m, 0
  br i1 %c, label %t, label %f
f:
  ret i32 1
t:
  ret i32 2
}

; CHECK-LABEL: {{^}}sign:
; CHECK: tbz x0, #63
define i32 @sign(i64 %a) {
  %c = icmp slt i64 %a, 0
  br i1 %c, label %t, label %f
t:
  ret i32 1
f:
  ret i32 2
}

; CHECK-LABEL: {{^}}choose:
; CHECK: cmp w2, #4
; CHECK-NEXT: csel x0, x0, x1, gt
define i64 @choose(i64 %a, i64 %b, i32 %n) {
  %c = icmp sgt i32 %n, 4
  %r = select i1 %c, i64 %a, i64 %b
  ret i64 %r
}

; CHECK-LABEL: {{^}}set:
; CHECK: fcmp d0, d1
; CHECK-NEXT: cset w0, mi
; CHECK-NEXT: ret
define i32 @set(double %a, double %b) {
  %c = fcmp olt double %a, %b
  %r = zext i1 %c to i32
  ret i32 %r
}

; CHECK-LABEL: {{^}}chain:
; CHECK: cmp
; CHECK-NEXT: ccmp
; CHECK-NEXT: csel
define i32 @chain(i32 %a, i32 %b) {
  %x = icmp eq i32 %a, 1
  %y = icmp ult i32 %b, 9
  %c = and i1 %x, %y
  %r = select i1 %c, i32 %a, i32 %b
  ret i32 %r
}

; CHECK-LABEL: {{^}}increment:
; CHECK: csinc w0, w0, w1, lo
define i32 @increment(i32 %a, i32 %b) {
  %c = icmp ult i32 %a, %b
  %n = add i32 %b, 1
  %r = select i1 %c, i32 %a, i32 %n
  ret i32 %r
}

; CHECK-LABEL: {{^}}negation:
; CHECK: csneg w0, w0, w1, hs
define i32 @negation(i32 %a, i32 %b) {
  %c = icmp ult i32 %a, %b
  %n = sub i32 0, %b
  %r = select i1 %c, i32 %n, i32 %a
  ret i32 %r
}
