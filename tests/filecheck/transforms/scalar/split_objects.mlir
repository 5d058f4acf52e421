// RUN: xdsl-opt %s -p 'stretto-check{pipeline="cfg-split-objects"}' 2>&1 | filecheck %s
// CHECK-NOT: inconclusive

prim.func @keep : (!prim.ptr) -> ()

// `%pointer` holds the address of `%variable`, which is free once that has been split.
// CHECK-LABEL: @variables
// CHECK-NOT:   prim.alloca
// CHECK:       ^join(%variable: i32):
// CHECK-NEXT:  cfg.return(%variable : i32)
prim.func @variables : (i1, i32, i32) -> i32 {
^entry(%c: i1, %a: i32, %b: i32):
  %variable = prim.alloca 4 align 4
  %pointer = prim.alloca 8 align 8
  prim.store %pointer, %variable : !prim.ptr
  prim.store %variable, %a : i32
  cfg.cond_br %c, ^then, ^join
^then:
  %address = prim.load %pointer : !prim.ptr
  prim.store %address, %b : i32
  cfg.br ^join
^join:
  %x = prim.load %variable : i32
  cfg.return(%x : i32)
}

// CHECK-LABEL: @copied_struct
// CHECK-NOT:   prim.alloca
// CHECK:       %[[REST:.*]] = prim.load %{{.*}} access<align = 8> : i64
// CHECK:       prim.store %{{.*}}, %f access<align = 8> : f64
// CHECK:       prim.store %{{.*}}, %[[REST]] access<align = 8> : i64
prim.func @copied_struct : (!prim.ptr, f64) -> () {
^entry(%p: !prim.ptr, %f: f64):
  %size = prim.constant 16 : i64
  %struct = prim.alloca 16 align 8
  prim.memcpy %struct, %p, %size access<align = 8>
  prim.store %struct, %f : f64
  prim.memcpy %p, %struct, %size access<align = 8>
  cfg.return
}

// CHECK-LABEL: @union
// CHECK-NOT:   prim.{{alloca|load|store|memset}}
// CHECK:       cfg.return
prim.func @union : (i8) -> f32 {
^entry(%byte: i8):
  %one = prim.constant 1 : i64
  %four = prim.constant 4 : i64
  %fill = prim.constant 63 : i8
  %union = prim.alloca 4 align 4
  prim.memset %union, %fill, %four
  %second = prim.ptradd %union, %one
  prim.store %second, %byte : i8
  %x = prim.load %union : f32
  cfg.return(%x : f32)
}

// CHECK-LABEL: @objects_that_stay
// CHECK:       %indexed = prim.alloca
// CHECK-NEXT:  %passed = prim.alloca
// CHECK-NEXT:  %device = prim.alloca
// CHECK-NOT:   %unread
prim.func @objects_that_stay : (i64) -> i8 {
^entry(%i: i64):
  %seven = prim.constant 7 : i64
  %indexed = prim.alloca 8 align 8
  %passed = prim.alloca 8 align 8
  %device = prim.alloca 8 align 8
  %unread = prim.alloca 8 align 8
  %index = prim.and %i, %seven : i64
  prim.store %indexed, %i : i64
  %at = prim.ptradd %indexed, %index
  %x = prim.load %at : i8
  prim.store %passed, %i : i64
  prim.call @keep(%passed) : (!prim.ptr) -> ()
  prim.store %device, %i access<volatile> : i64
  %nowhere = prim.ptradd %unread, %index
  prim.store %nowhere, %x : i8
  cfg.return(%x : i8)
}
