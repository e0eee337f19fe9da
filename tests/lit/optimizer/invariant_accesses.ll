; Loads and stores leave a loop, but none may appear on a path that had none.
; RUN: %lathe -optimize-ir -stop-after=read %s -o - | FileCheck %s

@total = global i32 0

; CHECK-LABEL: function {{.*}}load_leaves
; CHECK: load
; CHECK: mul
; CHECK-NOT: load
define i32 @load_leaves(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 1, %entry ], [ %next, %loop ]
  %square = mul i32 %i, %i
  %step = load i32, ptr %p
  %next = add i32 %square, %step
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %next
}

; CHECK-LABEL: function {{.*}}store_leaves
; CHECK: load
; CHECK-NOT: store
; CHECK: branch
; CHECK: store
define void @store_leaves(i32 %n) {
entry:
  br label %loop
loop:
  %old = load i32, ptr @total
  %square = mul i32 %old, %old
  store i32 %square, ptr @total
  %more = icmp ult i32 %square, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: function {{.*}}guarded_load_stays
; CHECK-NOT: load
; CHECK: branch
; CHECK: load
define i32 @guarded_load_stays(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ %n, %entry ], [ %next, %latch ]
  %is_seven = icmp eq i32 %i, 7
  br i1 %is_seven, label %read, label %latch
read:
  %read_value = load i32, ptr %p
  br label %latch
latch:
  %x = phi i32 [ %i, %loop ], [ %read_value, %read ]
  %next = mul i32 %x, 3
  %more = icmp ult i32 %next, 100
  br i1 %more, label %loop, label %done
done:
  ret i32 %next
}

; CHECK-LABEL: function {{.*}}endless_loop_stores
; CHECK: store
define void @endless_loop_stores() {
entry:
  br label %loop
loop:
  %old = load i32, ptr @total
  %new = add i32 %old, 1
  store i32 %new, ptr @total
  br label %loop
}
