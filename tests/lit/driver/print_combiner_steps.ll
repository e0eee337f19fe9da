; Each of the combiner's passes can be printed alone, while its graph is open.
; RUN: %lathe -mtriple=x86_64-linux-gnu -print-after=simplify %s -o /dev/null 2>&1 | FileCheck %s --check-prefix=BEFORE
; RUN: %lathe -mtriple=x86_64-linux-gnu -print-after=merge-stores %s -o /dev/null 2>&1 | FileCheck %s --check-prefix=AFTER
; RUN: for step in $(lathe --help | sed -n 's/.*-print-after=.*|emit|\(.*\)|import|.*/\1/p' | tr '|' ' '); do \
; RUN:   %lathe -print-after=$step %s -o /dev/null 2>&1 | grep '^; after'; done | FileCheck %s --check-prefix=EACH

; BEFORE: ; after simplify
; BEFORE: store #1 i16 1
; BEFORE-NOT: ; after
; AFTER: ; after merge-stores
; AFTER-NOT: i16
; AFTER: store #1 i32 131073
; EACH: ; after share-slots
; EACH-COUNT-9: ; after
; EACH-NEXT: ; after shrink-wrap
define void @pair(ptr %p) {
  store i16 1, ptr %p
  %q = getelementptr i8, ptr %p, i64 2
  store i16 2, ptr %q
  ret void
}
