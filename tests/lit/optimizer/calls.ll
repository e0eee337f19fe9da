; What callers learn from a function's body, and calls in last place.
; RUN: %lathe -O2 -optimize-ir -mtriple=x86_64-linux-gnu -stop-after=read %s -o - | FileCheck %s
; RUN: %lathe -O2 -optimize-ir -mtriple=x86_64-linux-gnu %s -o - | FileCheck %s --check-prefix=ASM

@g = global i32 0
declare void @use(ptr)
declare i32 @personality(...)

define i32 @idle() noinline { %x = load i32, ptr @g  ret i32 %x }
define linkonce_odr i32 @idle_odr() noinline { ret i32 0 }
define void @spins() noinline {
  br label %again
again:
  br label %again
}
define double @raises(double %x) noinline strictfp {
  %r = call double @llvm.experimental.constrained.fdiv.f64(double 1.0, double %x, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  ret double %r
}

; CHECK-LABEL: function @drops_only_idle_calls
; CHECK-NOT: call @idle{{$}}
; CHECK: call @idle_odr
; CHECK: call @raises
; CHECK: call @spins
define void @drops_only_idle_calls() strictfp {
  call i32 @idle() strictfp
  call i32 @idle_odr() strictfp
  call double @raises(double 0.0) strictfp
  call void @spins() strictfp
  ret void
}

; CHECK-LABEL: function @cannot_unwind
; CHECK-NOT: landing
; CHECK-LABEL: function @may_unwind
; CHECK: landing
define i32 @cannot_unwind() personality ptr @personality {
  %r = invoke i32 @idle() to label %done unwind label %pad
done:
  ret i32 %r
pad:
  landingpad {ptr, i32} catch ptr null
  ret i32 1
}
define i32 @may_unwind() personality ptr @personality {
  %r = invoke i32 @idle_odr() to label %done unwind label %pad
done:
  ret i32 %r
pad:
  landingpad {ptr, i32} catch ptr null
  ret i32 1
}

; CHECK-LABEL: function @gcd
; CHECK-NOT: call
; CHECK-LABEL: function @chains_frames
; CHECK: call @chains_frames
define i32 @gcd(i32 %a, i32 %b) {
  %done = icmp eq i32 %b, 0
  br i1 %done, label %out, label %more
more:
  %rest = urem i32 %a, %b
  %r = call i32 @gcd(i32 %b, i32 %rest)
  ret i32 %r
out:
  ret i32 %a
}
define void @chains_frames(ptr %outer) {
  %link = alloca ptr
  store ptr %outer, ptr %link
  call void @use(ptr %link)
  call void @chains_frames(ptr %link)
  ret void
}

; ASM-LABEL: {{^}}jumps:
; ASM: jmp use
; ASM-LABEL: {{^}}forbids_jump:
; ASM: call{{q?}} use
; ASM-LABEL: {{^}}zeroes_registers:
; ASM: call{{q?}} use
; ASM-LABEL: {{^}}lends_slot:
; ASM: call{{q?}} use
define void @jumps(ptr %p) { call void @use(ptr %p)  ret void }
define void @forbids_jump(ptr %p) { notail call void @use(ptr %p)  ret void }
define void @zeroes_registers(ptr %p) "zero-call-used-regs"="all" { call void @use(ptr %p)  ret void }
define internal void @has_tail_call(ptr %p) { tail call void @use(ptr %p)  ret void }
define void @lends_slot() {
  %slot = alloca i32
  call void @has_tail_call(ptr %slot)
  ret void
}
