; A trap stores a register that may hold nothing, and the checker lets it.
; RUN: %lathe -O2 -mtriple=hexagon-linux-musl %s -o - | FileCheck %s

; CHECK: memw(#{{.*}}1) = r0
define void @stop() {
  call void @llvm.trap()
  unreachable
}
