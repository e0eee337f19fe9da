; llc returns these in a layout of its own, which lathe does not follow.
; RUN: %fails "in function 'mask': returning a vector of 2 to 7 lanes of i1" -march=hexagon %s

define <4 x i1> @mask() {
  ret <4 x i1> zeroinitializer
}
