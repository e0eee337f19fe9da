; Branches, ranges and constants decide comparisons, but a flag holds only for the value that has it.
; RUN: %lathe -optimize-ir -stop-after=read %s -o - | FileCheck %s

declare void @out_of_bounds()
@weak = extern_weak global i32

; CHECK-LABEL: function {{.*}}counted_loop
; CHECK-NOT: out_of_bounds
define void @counted_loop(ptr %p, i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %check, label %done
check:
  %inside = icmp ult i32 %i, %n
  br i1 %inside, label %body, label %bad
body:
  store volatile i32 %i, ptr %p
  %next = add nsw i32 %i, 1
  br label %test
bad:
  call void @out_of_bounds()
  unreachable
done:
  ret void
}

; CHECK-LABEL: function {{.*}}masked
; CHECK-NOT: icmp
; CHECK: return
define i1 @masked(i32 %x) {
  %low = and i32 %x, 15
  %r = icmp ult i32 %low, 16
  ret i1 %r
}

; CHECK-LABEL: function {{.*}}sum_that_may_wrap
; CHECK: icmp
define i1 @sum_that_may_wrap(i32 %x, ptr %p) {
  %natural = lshr i32 %x, 1
  %promised = add nsw i32 %natural, 1
  store i32 %promised, ptr %p
  %wrapping = add i32 %natural, 1
  %r = icmp sgt i32 %wrapping, 0
  ret i1 %r
}

; CHECK-LABEL: function {{.*}}frozen_sum
; CHECK: icmp
define i1 @frozen_sum(i32 %x) {
  %natural = lshr i32 %x, 1
  %promised = add nsw i32 %natural, 1
  %frozen = freeze i32 %promised
  %r = icmp sgt i32 %frozen, 0
  ret i1 %r
}

; CHECK-LABEL: function {{.*}}weak_may_be_null
; CHECK: icmp
define i1 @weak_may_be_null() {
  %r = icmp eq ptr @weak, null
  ret i1 %r
}

; CHECK-LABEL: function {{.*}}plain_quotient
; CHECK-NOT: fdiv
; CHECK: return
define double @plain_quotient() {
  %r = fdiv double 1.0, 3.0
  ret double %r
}

; CHECK-LABEL: function {{.*}}strict_quotient
; CHECK: fdiv
define double @strict_quotient() strictfp {
  %r = call double @llvm.experimental.constrained.fdiv.f64(double 1.0, double 3.0, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  ret double %r
}
