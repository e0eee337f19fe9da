; A load takes what was stored, unless something between may have changed it.
; RUN: %lathe -optimize-ir -stop-after=read %s -o - | FileCheck %s

declare void @unknown(ptr)
declare void @fill(ptr) memory(argmem: write)
declare void @fill_some(ptr, i64) memory(argmem: write)
@global = global i32 0

; CHECK-LABEL: function {{.*}}past_noalias
; CHECK-NOT: load
; CHECK: return
define i32 @past_noalias(ptr noalias %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  call void @unknown(ptr %q)
  %r = load i32, ptr %p
  ret i32 %r
}

; CHECK-LABEL: function {{.*}}past_call_on_other_memory
; CHECK-NOT: load
; CHECK: return
define i32 @past_call_on_other_memory() {
  %a = alloca i64
  store i32 1, ptr @global
  call void @fill_some(ptr %a, i64 8)
  %r = load i32, ptr @global
  ret i32 %r
}

; CHECK-LABEL: function {{.*}}not_past_overlap
; CHECK: load
define i32 @not_past_overlap(ptr %p) {
  store i32 1, ptr %p
  %last = getelementptr i8, ptr %p, i64 3
  store i8 2, ptr %last
  %r = load i32, ptr %p
  ret i32 %r
}

; CHECK-LABEL: function {{.*}}not_past_fence
; CHECK: load
define i32 @not_past_fence() {
  store i32 1, ptr @global
  fence seq_cst
  %r = load i32, ptr @global
  ret i32 %r
}

; CHECK-LABEL: function {{.*}}not_after_escape
; CHECK: load
define i32 @not_after_escape() {
  %a = alloca i32
  call void @unknown(ptr %a)
  store i32 1, ptr %a
  call void @unknown(ptr null)
  %r = load i32, ptr %a
  ret i32 %r
}

; CHECK-LABEL: function {{.*}}not_past_call_on_fixed_address
; CHECK: load
define i32 @not_past_call_on_fixed_address(ptr %p) {
  store i32 1, ptr %p
  call void @fill(ptr inttoptr (i64 65536 to ptr))
  %r = load i32, ptr %p
  ret i32 %r
}

; A union turns a sum of integers into a pointer, which may be into the object of either operand, or of neither.
; CHECK-LABEL: function {{.*}}not_past_sum_of_integers
; CHECK: load
define i32 @not_past_sum_of_integers(i64 %distance) {
  %a = alloca i32
  %union = alloca i64
  store i32 1, ptr @global
  %base = ptrtoint ptr %a to i64
  %sum = add i64 %base, %distance
  store i64 %sum, ptr %union
  %p = load ptr, ptr %union
  store i32 2, ptr %p
  %r = load i32, ptr @global
  ret i32 %r
}

; The source of the copy is dead by the time of the load, and its memory may be another slot's.
; CHECK-LABEL: function {{.*}}not_from_dead_source
; CHECK: memcpy
define i32 @not_from_dead_source(i1 %c) {
  %a = alloca [64 x i32]
  %copy = alloca [64 x i32]
  call void @llvm.lifetime.start.p0(ptr %a)
  call void @unknown(ptr %a)
  %source = select i1 %c, ptr %a, ptr null
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %source, i64 256, i1 false)
  call void @llvm.lifetime.end.p0(ptr %a)
  call void @llvm.prefetch.p0(ptr %copy, i32 0, i32 3, i32 1)
  %r = load i32, ptr %copy
  ret i32 %r
}
