; A store goes only if nothing can see it.
; RUN: %lathe -optimize-ir -stop-after=read %s -o - | FileCheck %s

declare void @may_exit() memory(none)
declare void @unknown(ptr)

; CHECK-LABEL: function {{.*}}overwritten
; CHECK: store
; CHECK-NOT: store
define void @overwritten(ptr %p) {
  store i16 1, ptr %p
  store i32 2, ptr %p
  ret void
}

; CHECK-LABEL: function {{.*}}before_return
; CHECK-NOT: store
define void @before_return() {
  %a = alloca i32
  call void @unknown(ptr %a)
  store i32 1, ptr %a
  ret void
}

; CHECK-LABEL: function {{.*}}partly_overwritten
; CHECK-COUNT-2: store
define void @partly_overwritten(ptr %p) {
  store i32 1, ptr %p
  store i16 2, ptr %p
  ret void
}

; CHECK-LABEL: function {{.*}}seen_by_unwinding
; CHECK-COUNT-2: store
define void @seen_by_unwinding(ptr %p) {
  store i32 1, ptr %p
  call void @may_exit()
  store i32 2, ptr %p
  ret void
}

; CHECK-LABEL: function {{.*}}is_volatile
; CHECK-COUNT-2: store
define void @is_volatile(ptr %p) {
  store volatile i32 1, ptr %p
  store i32 2, ptr %p
  ret void
}

; Nothing wrote the bytes that the first two copies move. The callee may have written those of the third.
; CHECK-LABEL: function @copies_blank_bytes
; CHECK-NOT: memcpy
; CHECK: call @fill_bytes
; CHECK: memcpy
; CHECK-NOT: memcpy
; CHECK: return
declare void @fill_bytes(ptr nocapture)
define void @copies_blank_bytes(ptr %first, ptr %second) {
  %blank = alloca [512 x i8]
  %moved = alloca [512 x i8]
  %filled = alloca [512 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %moved, ptr %blank, i64 512, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %first, ptr %moved, i64 512, i1 false)
  call void @fill_bytes(ptr %filled)
  call void @llvm.memcpy.p0.p0.i64(ptr %second, ptr %filled, i64 512, i1 false)
  ret void
}
