; As in llc's code, a bfloat crosses a call as the float of the same value.
; RUN: %lathe -O0 -march=hexagon %s -o - | FileCheck %s
; RUN: %lathe -O2 -march=hexagon %s -o - | FileCheck %s

; CHECK-LABEL: take:
; CHECK: {{lsr.*#16|r0\.h}}
define void @take(bfloat %value, ptr %place) {
  store bfloat %value, ptr %place
  ret void
}

; CHECK-LABEL: give:
; CHECK: {{asl.*#16|aslh}}
define bfloat @give(ptr %place) {
  %value = load bfloat, ptr %place
  ret bfloat %value
}
