; A phi that nothing uses goes while vector idioms are rewritten. Its moves must go with it.
; RUN: %lathe -O2 -mtriple=x86_64-linux-gnu %s -o - | FileCheck %s

; CHECK-LABEL: pick:
; CHECK: paddb
define void @pick(i1 %which, ptr %bytes) {
entry:
  br i1 %which, label %add, label %done
add:
  %old = load <3 x i8>, ptr %bytes
  %new = add <3 x i8> %old, <i8 1, i8 2, i8 3>
  store <3 x i8> %new, ptr %bytes
  br label %done
done:
  %unused = phi i64 [ 1, %entry ], [ 2, %add ]
  ret void
}
