; What nothing needs is dropped, and all else is kept.
; RUN: %lathe -O2 -optimize-ir -mtriple=x86_64-linux-gnu -relocation-model=pic -filetype=obj %s -o %t.o
; RUN: llvm-nm %t.o | FileCheck %s --implicit-check-not=dead
; RUN: %lathe -O2 -optimize-ir -mtriple=x86_64-linux-gnu -relocation-model=pic %s -o - | llvm-mc -triple=x86_64 -filetype=obj -o %t.o
; RUN: llvm-nm %t.o | FileCheck %s --implicit-check-not=dead

$group = comdat any
$dead_group = comdat any

; CHECK-DAG: t aliased
; CHECK-DAG: T alias{{$}}
@alias = alias void (), ptr @aliased
define internal void @aliased() { ret void }

; CHECK-DAG: t resolver
; CHECK-DAG: t resolved
@chosen = ifunc void (), ptr @resolver
define internal ptr @resolver() { ret ptr @resolved }
define internal void @resolved() { ret void }

; CHECK-DAG: t used
; CHECK-DAG: b compiler_used
; CHECK-DAG: t constructor
@llvm.used = appending global [1 x ptr] [ptr @used], section "llvm.metadata"
@llvm.compiler.used = appending global [1 x ptr] [ptr @compiler_used], section "llvm.metadata"
@llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 65535, ptr @constructor, ptr null}]
@compiler_used = internal global i32 0
define internal void @used() { ret void }
define internal void @constructor() { ret void }

; A comdat stays or goes as one.
; CHECK-DAG: W group
; CHECK-DAG: V member
@member = linkonce_odr global i32 1, comdat($group)
@dead_member = linkonce_odr global i32 1, comdat($dead_group)
define linkonce_odr void @group() noinline comdat { ret void }
define linkonce_odr void @dead_group() comdat { ret void }
define ptr @names_group() { ret ptr @group }

; CHECK-DAG: W instantiated
define weak_odr void @instantiated() { ret void }

; CHECK-DAG: t named_by_optnone
define internal void @named_by_optnone() { ret void }
define void @plain() noinline optnone {
  call void @named_by_optnone()
  ret void
}

; What lathe cannot compile does not matter once it is dead.
@dead_variable = internal global ptr @dead_function
declare void @llvm.no.such.intrinsic()
define internal void @dead_function() {
  call void @llvm.no.such.intrinsic()
  ret void
}
define internal i1 @dead_once_inlined() { ret i1 false }
define void @never_calls() {
  %c = call i1 @dead_once_inlined()
  br i1 %c, label %yes, label %no
yes:
  call void @dead_function()
  ret void
no:
  ret void
}

; The legalizer names a routine whose definition was dropped. A weak reference would let it be null.
; CHECK-DAG: U memmove
define linkonce_odr hidden ptr @memmove(ptr %to, ptr %from, i64 %size) { ret ptr %to }
define void @moves(ptr %to, ptr %from, i64 %size) {
  call void @llvm.memmove.p0.p0.i64(ptr %to, ptr %from, i64 %size, i1 false)
  ret void
}
