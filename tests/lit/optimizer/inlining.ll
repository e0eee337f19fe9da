; Which calls are inlined, and what comes with the callee's body.
; RUN: %lathe -O2 -optimize-ir -mtriple=x86_64-linux-gnu -stop-after=read %s -o - | FileCheck %s

@g = global i32 0
declare void @use(ptr)
declare void @outside()

define i32 @small(i32 %x) { ret i32 %x }
define linkonce_odr i32 @odr(i32 %x) { ret i32 %x }
define available_externally i32 @lent(i32 %x) { ret i32 %x }
@alias = alias i32 (i32), ptr @small

; CHECK-LABEL: function @inlines_what_cannot_change
; CHECK-NOT: call
; CHECK: return 7
define i32 @inlines_what_cannot_change() {
  %a = call i32 @small(i32 7)
  %b = call i32 @odr(i32 %a)
  %c = call i32 @lent(i32 %b)
  %d = call i32 @alias(i32 %c)
  ret i32 %d
}

define weak void @weak() { ret void }
define linkonce void @linkonce() { ret void }
@weak_alias = weak alias i32 (i32), ptr @small

; CHECK-LABEL: function @leaves_what_may_be_replaced
; CHECK: call @weak
; CHECK: call @linkonce
; CHECK: call @weak_alias
define void @leaves_what_may_be_replaced() {
  call void @weak()
  call void @linkonce()
  call i32 @weak_alias(i32 1)
  ret void
}

define void @never() noinline { store i32 1, ptr @g  ret void }
define void @writes() { store i32 2, ptr @g  ret void }
define void @needs_avx() "target-features"="+avx" { store i32 3, ptr @g  ret void }
define void @strict() strictfp { store i32 4, ptr @g  ret void }
define void @traced() "instrument-function-entry"="__cyg_profile_func_enter" { ret void }
define void @aligned() alignstack(64) { call void @outside()  ret void }
define void @variadic(...) {
  %list = alloca [24 x i8]
  call void @llvm.va_start.p0(ptr %list)
  call void @use(ptr %list)
  ret void
}
declare i32 @setjmp(ptr) returns_twice
define void @jumps_back() { call i32 @setjmp(ptr @g)  ret void }
define void @must_jump() { musttail call void @outside()  ret void }
define void @has_label() {
  br label %here
here:
  call void @use(ptr blockaddress(@has_label, %here))
  ret void
}
define void @allocates(i64 %size) {
  %p = alloca i8, i64 %size
  call void @use(ptr %p)
  ret void
}

; CHECK-LABEL: function @leaves_what_would_mean_something_else
; CHECK: call @never
; CHECK: call @writes
; CHECK: call @writes, 1
; CHECK: call @needs_avx
; CHECK: call @strict
; CHECK: call @traced
; CHECK: call @aligned
; CHECK: call @variadic
; CHECK: call @jumps_back
; CHECK: call @must_jump
; CHECK: call @has_label
; CHECK: call @allocates
define void @leaves_what_would_mean_something_else(i64 %size) alignstack(16) {
  call void @never()
  call void @writes() noinline
  call void @writes(i32 1)
  call void @needs_avx()
  call void @strict()
  call void @traced()
  call void @aligned()
  call void (...) @variadic()
  call void @jumps_back()
  call void @must_jump()
  call void @has_label()
  call void @allocates(i64 %size)
  ret void
}

define void @guarded() sspstrong { %a = alloca [32 x i8]  call void @use(ptr %a)  ret void }
define void @probed() "probe-stack"="inline-asm" { %a = alloca [9000 x i8]  call void @use(ptr %a)  ret void }
define void @hardened() speculative_load_hardening { store i32 5, ptr @g  ret void }
define void @zeroing() "zero-call-used-regs"="all" { store i32 6, ptr @g  ret void }

; CHECK-LABEL: function @keeps_protections
; CHECK: call @guarded
; CHECK: call @probed
; CHECK: call @hardened
; CHECK: call @zeroing
define void @keeps_protections() ssp {
  call void @guarded()
  call void @probed()
  call void @hardened()
  call void @zeroing()
  ret void
}

; CHECK-LABEL: function @has_the_protections
; CHECK-NEXT: b0:
; CHECK-NOT: call @guarded
; CHECK: call @use
; CHECK-NOT: call @probed
; CHECK: call @use
define void @has_the_protections() sspstrong "probe-stack"="inline-asm" {
  call void @guarded()
  call void @probed()
  ret void
}

; CHECK-LABEL: function @gives_the_stack_back
; CHECK: [[SAVED:%[0-9]+]] = stack_save
; CHECK: alloca
; CHECK: call @use
; CHECK: stack_restore [[SAVED]]
define void @gives_the_stack_back(i64 %size) {
  call void @allocates(i64 %size) alwaysinline
  ret void
}

define void @by_value(ptr byval([64 x i8]) %p) { call void @use(ptr %p)  ret void }

; CHECK-LABEL: function @copies_byval
; CHECK: memcpy {{.*}}[[COPY:slot[0-9]+]]
; CHECK: call @use, [[COPY]]
define void @copies_byval(ptr %p) {
  call void @by_value(ptr byval([64 x i8]) %p)
  ret void
}

; The hook of -pg is for the functions that are left.
define void @profiled() "instrument-function-entry-inlined"="mcount" { store i32 8, ptr @g  ret void }

; CHECK-LABEL: function @inlines_under_pg
; CHECK-NOT: call
; CHECK: store {{.*}} 8, @g
define void @inlines_under_pg() "instrument-function-entry-inlined"="mcount" {
  call void @profiled()
  ret void
}

define void @middling() {
  call void @outside()
  call void @outside()
  call void @outside()
  call void @outside()
  call void @outside()
  ret void
}

; CHECK-LABEL: function @usual
; CHECK-NOT: call @middling
; CHECK-LABEL: function @smallest
; CHECK: call @middling
; CHECK-LABEL: function @seldom
; CHECK: call @middling
define void @usual() { call void @middling()  ret void }
define void @smallest() minsize optsize { call void @middling()  ret void }
define void @seldom() { call void @middling() cold  ret void }
