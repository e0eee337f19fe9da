; A function is inlined into its only caller, which knows nothing of the two addresses. The load of the limit has left
; the loop by then, as `noalias` allows.
; RUN: %lathe -O2 -optimize-ir -mtriple=x86_64-linux-gnu %s -o - | FileCheck %s

; CHECK-LABEL: caller:
; CHECK-NOT:   call
; CHECK:       movq (%rsi), [[LIMIT:%r[a-z0-9]+]]
; CHECK:       [[LOOP:.LBB[0-9_]+]]:
; CHECK-NOT:   (%rsi)
; CHECK:       jne [[LOOP]]
define void @caller(ptr %list, ptr %limit) {
  call void @fill(ptr %list, ptr %limit)
  ret void
}

define internal void @fill(ptr %list, ptr noalias readonly %limit) {
entry:
  br label %loop
loop:
  %node = phi ptr [ %list, %entry ], [ %next, %loop ]
  %value = load i64, ptr %limit
  %field = getelementptr i8, ptr %node, i64 8
  store i64 %value, ptr %field
  %next = load ptr, ptr %node
  %ends = icmp eq ptr %next, null
  br i1 %ends, label %done, label %loop
done:
  ret void
}
