// RUN: xdsl-opt %s -p 'stretto-check{pipeline="cfg-annotate-accesses"}' 2>&1 | filecheck %s
// CHECK-NOT: inconclusive

prim.func @keep : (!prim.ptr) -> ()
prim.global @table linkage<align = 8> storage<size = 256>
prim.global @fixed linkage<align = 4> storage<size = 4, constant>

// CHECK-LABEL: @bases
// CHECK:       prim.store %restrict, %x access<base = "private.0">
// CHECK-NEXT:  prim.store %plain, %x access<base = "argument">
// CHECK-NEXT:  prim.store %either, %x access<base = "shared">
// CHECK-NEXT:  prim.store %any, %x : i32
// CHECK-NEXT:  prim.store %slot, %x access<align = 4, base = "local.1">
// CHECK-NEXT:  %y = prim.load %fixed access<align = 4, base = "constant", dereferenceable>
prim.func @bases : (!prim.ptr, !prim.ptr, i1, i32) -> i32 contract<parameters = [<noalias>]> {
^entry(%restrict: !prim.ptr, %plain: !prim.ptr, %c: i1, %x: i32):
  %slot = prim.alloca 4 align 4
  %table = prim.address @table
  %fixed = prim.address @fixed
  %either = prim.select %c, %plain, %table : !prim.ptr
  %any = prim.select %c, %plain, %restrict : !prim.ptr
  prim.store %restrict, %x : i32
  prim.store %plain, %x : i32
  prim.store %either, %x : i32
  prim.store %any, %x : i32
  prim.store %slot, %x : i32
  %y = prim.load %fixed : i32
  prim.call @keep(%slot) : (!prim.ptr) -> ()
  cfg.return(%y : i32)
}

// A promise is no bound: above its guard, the hardware would use the whole of `%i`.
// CHECK-LABEL: @bounds
// CHECK:       %inside = prim.load %masked access<align = 4, base = "@table", dereferenceable> : i32
// CHECK-NEXT:  %may_overhang = prim.load %masked access<align = 4, base = "@table"> : i64
// CHECK-NEXT:  %promised = prim.load %narrowed access<base = "@table"> : i8
// CHECK-NEXT:  %may_be_odd = prim.load %anywhere access<align = 2, base = "@table"> : i16
prim.func @bounds : (i64) -> (i32, i64, i8, i16) {
^entry(%i: i64):
  %mask = prim.constant 252 : i64
  %shift = prim.constant 56 : i64
  %table = prim.address @table
  %low = prim.and %i, %mask : i64
  %masked = prim.ptradd %table, %low
  %top = prim.lshr %i, %shift : i64
  %small = prim.sub nuw %top, %i : i64
  %narrowed = prim.ptradd %table, %small
  %few = prim.constant 63 : i64
  %any = prim.and %i, %few : i64
  %anywhere = prim.ptradd %table, %any
  %inside = prim.load %masked : i32
  %may_overhang = prim.load %masked : i64
  %promised = prim.load %narrowed : i8
  %may_be_odd = prim.load %anywhere access<align = 2> : i16
  cfg.return(%inside, %may_overhang, %promised, %may_be_odd : i32, i64, i8, i16)
}
