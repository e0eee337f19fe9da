; Selects, tables, threaded jumps and rotated loops, and the branches that must stay.
; RUN: %lathe -O2 -optimize-ir -mtriple=x86_64-linux-gnu -stop-after=read %s -o - | FileCheck %s
; RUN: %lathe -O2 -optimize-ir -mtriple=x86_64-linux-gnu -trap-unreachable -stop-after=read %s -o - | FileCheck %s --check-prefix=TRAP

declare void @first()
declare void @second()
declare void @step(i32)

; CHECK-LABEL: function @merges_blocks
; CHECK: call @first
; CHECK-NEXT: call @second
; CHECK-NEXT: return
define void @merges_blocks(i1 %c) {
  call void @first()
  br i1 %c, label %empty, label %never
empty:
  br label %last
never:
  unreachable
last:
  call void @second()
  ret void
}

; CHECK-LABEL: function @selects
; CHECK-NOT: branch
; CHECK: = select
define i32 @selects(i1 %c, i32 %x, i32 %y) {
entry:
  br i1 %c, label %side, label %join
side:
  %sum = add i32 %x, 3
  br label %join
join:
  %r = phi i32 [%sum, %side], [%y, %entry]
  ret i32 %r
}

; CHECK-LABEL: function @guards_division
; CHECK: branch
; CHECK: udiv
define i32 @guards_division(i1 %c, i32 %x, i32 %y) {
entry:
  br i1 %c, label %side, label %join
side:
  %q = udiv i32 %x, %y
  br label %join
join:
  %r = phi i32 [%q, %side], [0, %entry]
  ret i32 %r
}

; CHECK-LABEL: function @guards_load
; CHECK: branch
; CHECK: = load
define i32 @guards_load(i1 %c, ptr %p) {
entry:
  br i1 %c, label %side, label %join
side:
  %x = load i32, ptr %p
  br label %join
join:
  %r = phi i32 [%x, %side], [0, %entry]
  ret i32 %r
}

; CHECK-LABEL: function @looks_up
; CHECK-NOT: {{ switch }}
; CHECK: @switch.table
; TRAP-LABEL: function @looks_up
; TRAP-NOT: @switch.table
; TRAP: {{ switch }}
define i32 @looks_up(i32 %x) {
entry:
  switch i32 %x, label %never [i32 1, label %join  i32 2, label %b  i32 3, label %c  i32 5, label %d]
b:
  br label %join
c:
  br label %join
d:
  br label %join
never:
  unreachable
join:
  %r = phi i32 [10, %entry], [-3, %b], [77, %c], [4, %d]
  ret i32 %r
}

; The gap at 4 has no constant.
; CHECK-LABEL: function @keeps_switch
; TRAP-LABEL: function @keeps_switch
; CHECK: {{ switch }}
define i32 @keeps_switch(i32 %x) {
entry:
  switch i32 %x, label %join [i32 1, label %a  i32 2, label %b  i32 3, label %c  i32 5, label %d]
a:
  br label %join
b:
  br label %join
c:
  br label %join
d:
  br label %join
join:
  %r = phi i32 [%x, %entry], [10, %a], [-3, %b], [77, %c], [4, %d]
  ret i32 %r
}

; CHECK-LABEL: function @threads
; CHECK: branch
; CHECK-NOT: branch
define void @threads(i1 %c) {
entry:
  br i1 %c, label %a, label %b
a:
  call void @first()
  br label %test
b:
  call void @second()
  br label %test
test:
  %status = phi i32 [0, %a], [7, %b]
  %failed = icmp ne i32 %status, 0
  br i1 %failed, label %bad, label %good
bad:
  call void @step(i32 %status)
  ret void
good:
  ret void
}

; CHECK-LABEL: function @rotates
; CHECK: branch
; CHECK: {{^b[0-9]+}}:
; CHECK: call @step
; CHECK-NOT: jump
; CHECK: branch
define i32 @rotates(i32 %n) {
entry:
  br label %head
head:
  %i = phi i32 [0, %entry], [%next, %body]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %out
body:
  call void @step(i32 %i)
  %next = add i32 %i, 1
  br label %head
out:
  ret i32 %i
}
