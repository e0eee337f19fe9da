; No space need follow a vector's length, or stand between a type and a negative number.
; RUN: %lathe -O2 -mtriple=aarch64-linux-gnu %s -o - | FileCheck %s

; CHECK: mvn v0.8b, v0.8b
define <4x i16> @invert(<4x i16> %x) {
  %y = xor <4 x i16> %x, <i16-1, i16-1, i16-1, i16 -1>
  ret <4 x i16> %y
}
