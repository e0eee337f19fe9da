; A comparison that takes a mask writes a register that held nothing before, and the checker lets it.
; RUN: %lathe -O2 -mtriple=x86_64-linux-gnu -mattr=+avx512f %s -o - | FileCheck %s

; CHECK: vpcmp{{.*}} {%k{{[1-7]}}}
define i16 @both_less(<16 x i32> %a, <16 x i32> %b, <16 x i32> %c) {
  %first = icmp slt <16 x i32> %a, %c
  %second = icmp slt <16 x i32> %b, %c
  %both = and <16 x i1> %first, %second
  %bits = bitcast <16 x i1> %both to i16
  ret i16 %bits
}
