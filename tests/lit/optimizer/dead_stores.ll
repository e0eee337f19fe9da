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
