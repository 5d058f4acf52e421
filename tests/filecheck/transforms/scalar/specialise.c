// RUN: %from_c | xdsl-opt -p 'stretto-check{pipeline="cfg-specialise-calls{remarks=true},cfg-simplify"}' -o %t.mlir 2> %t.remarks
// RUN: filecheck %s < %t.mlir
// RUN: filecheck %s --check-prefix SAYS < %t.remarks
// RUN: stretto run --entry all %t.mlir | filecheck %s --check-prefix GIVES

int x[8] = {1, 2, 3, 4, 5, 6, 7, 8}, y[8], three = 3;

// The calls agree on the bound and on one of the arrays.
// SAYS: @scale: specialised as @scale.specialised.0 for 2 of its calls
// CHECK-LABEL: prim.func @scale :
// CHECK-NOT: prim.address
// CHECK-LABEL: prim.func @scale.specialised.0 : {{.*}}kind = "internal"
// CHECK-DAG: prim.address @y
// CHECK-DAG: prim.constant 8 : i32
// CHECK-NOT: prim.address @x
// CHECK: cfg.return
void scale(int *to, const int *from, int n) {
    for (int i = 0; i < n; i++) to[i] += 2 * from[i];
}

// SAYS-NEXT: @replaceable: not specialised, because the linker may replace it
__attribute__((weak)) int replaceable(int n) {
    int s = 0;
    for (int i = 0; i < n; i++) s += y[i];
    return s;
}

// The constant bounds no loop.
// SAYS-NOT: @
int weighted(int n, int weight) {
    int s = 0;
    for (int i = 0; i < n; i++) s += y[i] * weight;
    return s;
}

int varied(int n) {
    int s = 0;
    while (n--) s += x[n];
    return s;
}

// CHECK-LABEL: prim.func @all
// CHECK: prim.call @scale.specialised.0(
// CHECK: prim.call @scale.specialised.0(
// CHECK: prim.call @scale(
// GIVES: 538
int all(void) {
    scale(y, x, 8), scale(y, y, 8), scale(y, x, three);
    return replaceable(2) + weighted(three, 10) + varied(2) + varied(3) + varied(5) + 10;
}
