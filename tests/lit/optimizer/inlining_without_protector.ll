; Linux sets the stack guard in an alwaysinline function, whose caller has no protector.
; RUN: %lathe -O2 -optimize-ir -mtriple=x86_64-linux-gnu -stop-after=read %s -o - | FileCheck %s

declare void @fill(ptr)

define internal void @forced() alwaysinline sspstrong {
  %bytes = alloca [8 x i8]
  call void @fill(ptr %bytes)
  ret void
}
define internal void @plain() sspstrong {
  %bytes = alloca [8 x i8]
  call void @fill(ptr %bytes)
  ret void
}

; CHECK-LABEL: function @unprotected
; CHECK: call @fill
; CHECK: call @plain
define void @unprotected() {
  call void @forced()
  call void @plain()
  ret void
}

; CHECK-LABEL: function @less_protected
; CHECK: call @forced
define void @less_protected() ssp {
  call void @forced()
  ret void
}
