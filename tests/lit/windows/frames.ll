; No chain of frame pointers leads to a caller's frame, so its addresses are null.
; RUN: %lathe -O2 -mtriple=x86_64-w64-mingw32 %s -o - | FileCheck %s

; CHECK-LABEL: return_address:
; CHECK: xorl %eax, %eax
define ptr @return_address() {
  %address = call ptr @llvm.returnaddress(i32 1)
  ret ptr %address
}

; CHECK-LABEL: frame_address:
; CHECK: xorl %eax, %eax
define ptr @frame_address() {
  %address = call ptr @llvm.frameaddress(i32 2)
  ret ptr %address
}
