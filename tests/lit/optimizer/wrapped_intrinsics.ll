; A function with a CPU feature is inlined once its wrapper, which has none, is inlined into a caller that has it.
; RUN: %lathe -optimize-ir -mtriple=x86_64-linux-gnu -stop-after=read %s -o - | FileCheck %s

define internal void @intrinsic(ptr %lanes) "target-features"="+avx2" {
  %old = load <8 x i32>, ptr %lanes
  %new = add <8 x i32> %old, %old
  store <8 x i32> %new, ptr %lanes
  ret void
}

define internal void @wrapper(ptr %lanes) alwaysinline {
  call void @intrinsic(ptr %lanes)
  ret void
}

; CHECK-LABEL: function @with_feature
; CHECK-NOT: call
; CHECK: return
define void @with_feature(ptr %lanes) "target-features"="+avx2" {
  call void @wrapper(ptr %lanes)
  ret void
}

; CHECK-LABEL: function @without_feature
; CHECK: call @intrinsic
define void @without_feature(ptr %lanes) {
  call void @wrapper(ptr %lanes)
  ret void
}
