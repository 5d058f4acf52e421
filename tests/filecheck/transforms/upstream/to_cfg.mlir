// RUN: xdsl-opt %s -p 'stretto-check{pipeline="convert-upstream-to-cfg"}' | filecheck %s

// A static memref is a bare pointer, whose size the function may count on.
// CHECK-LABEL: prim.func @static : (!prim.ptr, i64) -> f32
// CHECK-SAME:  parameters = [<noalias, align = 4, dereferenceable = 96>, <>]
func.func @static(%m: memref<4x6xf32> {llvm.noalias}, %i: index) -> f32 {
  %c2 = arith.constant 2 : index
  // CHECK:      %[[ROW:.*]] = prim.mul nsw %i,
  // CHECK-NEXT: prim.ptradd %m, %[[ROW]]
  // CHECK-NEXT: prim.ptradd
  // CHECK-NEXT: %x = prim.load {{.*}} access<align = 4> : f32
  %x = memref.load %m[%i, %c2] : memref<4x6xf32>
  func.return %x : f32
}

// A dynamic one is a descriptor: two pointers, an offset, the sizes and the strides.
// CHECK-LABEL: prim.func @dynamic : (!prim.ptr, !prim.ptr, i64, i64, i64, i64, i64) -> i64 linkage<kind = "internal"
// CHECK-NEXT:  (%{{.*}}: !prim.ptr, %m: !prim.ptr, %{{.*}}: i64, %{{.*}}: i64, %columns: i64, %{{.*}}: i64, %{{.*}}: i64):
// CHECK:       cfg.return(%columns : i64)
func.func private @dynamic(%m: memref<?x?xi8>) -> index {
  %c1 = arith.constant 1 : index
  %columns = memref.dim %m, %c1 : memref<?x?xi8>
  func.return %columns : index
}

// A narrow counter is known not to wrap only if it steps by one.
// CHECK-LABEL: prim.func @counters
func.func @counters(%n: i8) {
  %one = arith.constant 1 : i8
  %two = arith.constant 2 : i8
  // CHECK:      prim.add nsw %i,
  // CHECK-NEXT: loop = <finite>
  scf.for %i = %one to %n step %one : i8 {
  }
  // CHECK: prim.add %j,
  scf.for %j = %two to %n step %two : i8 {
  }
  func.return
}
