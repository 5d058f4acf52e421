builtin.module attributes {prim.target = #prim.target<source = "benchmarks/programs/speed/wc.c">} {
  prim.global @counts linkage<local, align = 8> storage<size = 24>
  prim.global @text linkage<local, align = 1> storage<size = 2000>
  prim.global @prose.words linkage<kind = "internal", local, align = 1> storage<size = 128, constant, data = "the\00\00\00\00\00loop\00\00\00\00of\00\00\00\00\00\00a\00\00\00\00\00\00\00branch\00\00is\00\00\00\00\00\00taken\00\00\00and\00\00\00\00\00in\00\00\00\00\00\00trace\00\00\00block\00\00\00to\00\00\00\00\00\00hot\00\00\00\00\00path\00\00\00\00exit\00\00\00\001993">
  mach.func @refill : (!prim.ptr) -> i32 linkage<local> contract<parameters = [<nocapture>], results = [<extend = "sign">], traits = ["willreturn", "mustprogress"]> convention<inputs = ["a0"], outputs = ["a0"]> frame<allocated, size = 0> {
    mach.ld [a5 = a0], 0 access<align = 8, tbaa = ["@0", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "argument">
    mach.ld [a4 = a0], 16 access<align = 8, tbaa = ["@16", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "argument">
    mach.li [a3 =], 256
    mach.beq [a5, a4], ^return, ^if.end flow<label = "entry", probabilities = [0.1583, 0.8417], reason = "pointer", superblock = 0>
  ^if.end:
    mach.sub [a2 = a4, a5]
    mach.blt [a3, a2], ^bb2, ^bb3 flow<label = "if.end", probabilities = [0.5, 0.5], reason = "select", superblock = 0>
  ^bb2:
    mach.addi [a4 = a5], 256
    mach.j [] ^bb3 flow<superblock = 0>
  ^bb3:
    mach.sd [a4, a0], 8 access<align = 8, tbaa = ["@8", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "argument">
    mach.addi [a4 = a5], 1
    mach.sd [a4, a0], 0 access<align = 8, tbaa = ["@0", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "argument">
    mach.lbu [a0 = a5], 0 access<tbaa = ["omnipotent char@0", "Simple C/C++ TBAA@0"], base = "shared">
    mach.ret [a0] flow<superblock = 0>
  ^return:
    mach.li [a0 =], -1
    mach.ret [a0] flow<label = "return", superblock = 1>
  }
  mach.func @count : (!prim.ptr) -> () linkage<local> contract<parameters = [<nocapture>]> convention<inputs = ["a0"]> frame<objects = [<size = 8, kind = "saved", offset = -8>, <size = 8, kind = "saved", offset = -16>, <size = 8, kind = "saved", offset = -24>, <size = 8, kind = "saved", offset = -32>, <size = 8, kind = "saved", offset = -40>, <size = 8, kind = "saved", offset = -48>, <size = 8, kind = "saved", offset = -56>, <size = 8, kind = "saved", offset = -64>], allocated, size = 64> {
    mach.addi [sp = sp], -64
    mach.cfi [] asm<text = ".cfi_def_cfa sp, 64">
    mach.sd [ra, sp], 56 object 0 access<align = 8>
    mach.sd [s0, sp], 48 object 1 access<align = 8>
    mach.sd [s1, sp], 40 object 2 access<align = 8>
    mach.sd [s2, sp], 32 object 3 access<align = 8>
    mach.sd [s3, sp], 24 object 4 access<align = 8>
    mach.sd [s4, sp], 16 object 5 access<align = 8>
    mach.sd [s5, sp], 8 object 6 access<align = 8>
    mach.sd [s6, sp], 0 object 7 access<align = 8>
    mach.cfi [] asm<text = ".cfi_offset ra, -8">
    mach.cfi [] asm<text = ".cfi_offset s0, -16">
    mach.cfi [] asm<text = ".cfi_offset s1, -24">
    mach.cfi [] asm<text = ".cfi_offset s2, -32">
    mach.cfi [] asm<text = ".cfi_offset s3, -40">
    mach.cfi [] asm<text = ".cfi_offset s4, -48">
    mach.cfi [] asm<text = ".cfi_offset s5, -56">
    mach.cfi [] asm<text = ".cfi_offset s6, -64">
    mach.mv [s0 = a0]
    mach.address pcrel @counts [s1 =]
    mach.li [s2 =], 94
    mach.li [s3 =], 32
    mach.li [s4 =], 10
    mach.li [s5 =], 9
    mach.li [s6 =], 0
    mach.ld [a5 = s0], 0 access<align = 8, tbaa = ["@0", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "argument">
    mach.j [] ^for.cond flow<label = "entry", superblock = 12>
  ^bb1:
    mach.mv [a4 = a5]
    mach.j [] ^for.cond.outer.backedge flow<align = 4>
  ^for.cond.outer.backedge:
    mach.ld [a2 = s0], 8 access<align = 8, tbaa = ["@8", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "argument">
    mach.addi [a5 = a4], 1
    mach.bltu [a4, a2], ^cond.end.thread, ^bb4 flow<label = "for.cond.outer.backedge", probabilities = [0.9226, 0.07742], reason = "hazard-call", superblock = 2>
  ^cond.end.thread:
    mach.sd [a5, s0], 0 access<align = 8, tbaa = ["@0", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "argument">
    mach.lbu [a2 = a5, a4], -1 access<tbaa = ["omnipotent char@0", "Simple C/C++ TBAA@0"], base = "shared">
    mach.addi [a3 = a3], 1
    mach.sd [a3, s1], 16 access<align = 8, tbaa = ["long@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "@counts">
    mach.addiw [a4 = a2], -33
    mach.li [s6 =], 1
    mach.bltu [a4, s2], ^bb1, ^if.end12 flow<label = "cond.end.thread", probabilities = [0.52, 0.48], reason = "direction", superblock = 2>
  ^bb4:
    mach.li [s6 =], 1
    mach.j [] ^cond.end flow<align = 4>
  ^cond.end:
    mach.mv [a0 = s0]
    mach.call @refill [a0 = a0] contract<parameters = [<nonnull, nocapture>], results = [<extend = "sign">], traits = ["willreturn", "mustprogress", "tail"]> convention<inputs = ["a0"], outputs = ["a0"], source_inputs = ["ptr"], source_outputs = ["i32"]>
    mach.blt [a0, zero], ^for.end, ^if.end flow<label = "cond.end", probabilities = [0.1, 0.9], reason = "exit", superblock = 5>
  ^if.end:
    mach.ld [a5 = s1], 16 access<align = 8, tbaa = ["long@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "@counts", dereferenceable>
    mach.addiw [a4 = a0], -33
    mach.addi [a5 = a5], 1
    mach.sd [a5, s1], 16 access<align = 8, tbaa = ["long@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "@counts">
    mach.bltu [a4, s2], ^if.then8, ^if.end12_1 flow<label = "if.end", probabilities = [0.52, 0.48], reason = "direction", superblock = 5>
  ^if.then8:
    mach.beq [s6, zero], ^if.then9_1, ^for.cond.outer.backedge_1 flow<label = "if.then8", probabilities = [0.381, 0.619], reason = "equality", superblock = 5>
  ^for.cond.outer.backedge_1:
    mach.ld [a5 = s0], 0 access<align = 8, tbaa = ["@0", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "argument">
    mach.li [s6 =], 1
    mach.ld [a4 = s0], 8 access<align = 8, tbaa = ["@8", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "argument">
    mach.bltu [a5, a4], ^cond.end.thread_1, ^cond.end flow<label = "for.cond.outer.backedge", probabilities = [0.9226, 0.07742], reason = "hazard-call", superblock = 5>
  ^bb9:
    mach.mv [a5 = a4]
    mach.j [] ^if.end12 flow<align = 4>
  ^if.end12:
    mach.beq [a2, s3], ^for.cond.outer.backedge_2, ^bb11 flow<label = "if.end12", probabilities = [0.142886, 0.857114], reason = "equality", superblock = 3>
  ^bb11:
    mach.beq [a2, s4], ^if.then15, ^bb12 flow<probabilities = [0.166706, 0.833294], reason = "equality", superblock = 3>
  ^bb12:
    mach.beq [a2, s5], ^for.cond.outer.backedge_2, ^for.cond flow<probabilities = [0.200056, 0.799944], reason = "equality", superblock = 3>
  ^if.then15:
    mach.ld [a4 = s1], 0 access<align = 8, tbaa = ["long@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "@counts", dereferenceable>
    mach.addi [a4 = a4], 1
    mach.sd [a4, s1], 0 access<align = 8, tbaa = ["long@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "@counts">
    mach.j [] ^for.cond.outer.backedge_2 flow<label = "if.then15", superblock = 7, align = 4>
  ^for.cond.outer.backedge_2:
    mach.ld [a4 = s0], 8 access<align = 8, tbaa = ["@8", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "argument">
    mach.bltu [a5, a4], ^bb15, ^bb19 flow<label = "for.cond.outer.backedge", probabilities = [0.9226, 0.07742], reason = "hazard-call", superblock = 4>
  ^bb15:
    mach.li [s6 =], 0
    mach.j [] ^cond.end.thread_1
  ^cond.end.thread_1:
    mach.addi [a4 = a5], 1
    mach.ld [a3 = s1], 16 access<align = 8, tbaa = ["long@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "@counts", dereferenceable>
    mach.sd [a4, s0], 0 access<align = 8, tbaa = ["@0", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "argument">
    mach.lbu [a2 = a4, a5], -1 access<tbaa = ["omnipotent char@0", "Simple C/C++ TBAA@0"], base = "shared">
    mach.addi [a3 = a3], 1
    mach.sd [a3, s1], 16 access<align = 8, tbaa = ["long@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "@counts">
    mach.addiw [a5 = a2], -33
    mach.bltu [a5, s2], ^if.then8_1, ^bb9 flow<label = "cond.end.thread", probabilities = [0.52, 0.48], reason = "direction", superblock = 1>
  ^if.then8_1:
    mach.ld [a5 = s1], 8 access<align = 8, tbaa = ["long@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "@counts", dereferenceable>
    mach.beq [s6, zero], ^if.then9, ^for.cond.outer.backedge flow<label = "if.then8", probabilities = [0.7323, 0.2677], reason = "equality", superblock = 1>
  ^if.then9:
    mach.addi [a5 = a5], 1
    mach.sd [a5, s1], 8 access<align = 8, tbaa = ["long@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "@counts">
    mach.ld [a2 = s0], 8 access<align = 8, tbaa = ["@8", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "argument">
    mach.addi [a5 = a4], 1
    mach.bltu [a4, a2], ^cond.end.thread, ^bb4 flow<label = "if.then9", probabilities = [0.9226, 0.07742], reason = "hazard-call", superblock = 1>
  ^bb19:
    mach.li [s6 =], 0
    mach.mv [a0 = s0]
    mach.call @refill [a0 = a0] contract<parameters = [<nonnull, nocapture>], results = [<extend = "sign">], traits = ["willreturn", "mustprogress", "tail"]> convention<inputs = ["a0"], outputs = ["a0"], source_inputs = ["ptr"], source_outputs = ["i32"]>
    mach.blt [a0, zero], ^for.end, ^if.end flow<probabilities = [0.1, 0.9], reason = "exit", align = 4>
  ^for.end:
    mach.ld [ra = sp], 56 object 0 access<align = 8>
    mach.ld [s0 = sp], 48 object 1 access<align = 8>
    mach.ld [s1 = sp], 40 object 2 access<align = 8>
    mach.ld [s2 = sp], 32 object 3 access<align = 8>
    mach.ld [s3 = sp], 24 object 4 access<align = 8>
    mach.ld [s4 = sp], 16 object 5 access<align = 8>
    mach.ld [s5 = sp], 8 object 6 access<align = 8>
    mach.ld [s6 = sp], 0 object 7 access<align = 8>
    mach.addi [sp = sp], 64
    mach.cfi [] asm<text = ".cfi_def_cfa sp, 0">
    mach.cfi [] asm<text = ".cfi_restore ra">
    mach.cfi [] asm<text = ".cfi_restore s0">
    mach.cfi [] asm<text = ".cfi_restore s1">
    mach.cfi [] asm<text = ".cfi_restore s2">
    mach.cfi [] asm<text = ".cfi_restore s3">
    mach.cfi [] asm<text = ".cfi_restore s4">
    mach.cfi [] asm<text = ".cfi_restore s5">
    mach.cfi [] asm<text = ".cfi_restore s6">
    mach.ret [] flow<label = "for.end", superblock = 11>
  ^if.then9_1:
    mach.cfi [] asm<text = ".cfi_def_cfa sp, 64">
    mach.cfi [] asm<text = ".cfi_offset ra, -8">
    mach.cfi [] asm<text = ".cfi_offset s0, -16">
    mach.cfi [] asm<text = ".cfi_offset s1, -24">
    mach.cfi [] asm<text = ".cfi_offset s2, -32">
    mach.cfi [] asm<text = ".cfi_offset s3, -40">
    mach.cfi [] asm<text = ".cfi_offset s4, -48">
    mach.cfi [] asm<text = ".cfi_offset s5, -56">
    mach.cfi [] asm<text = ".cfi_offset s6, -64">
    mach.ld [a5 = s1], 8 access<align = 8, tbaa = ["long@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "@counts", dereferenceable>
    mach.li [s6 =], 1
    mach.addi [a5 = a5], 1
    mach.sd [a5, s1], 8 access<align = 8, tbaa = ["long@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "@counts">
    mach.ld [a5 = s0], 0 access<align = 8, tbaa = ["@0", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "argument">
    mach.j [] ^for.cond flow<label = "if.then9", superblock = 9, align = 4>
  ^if.end12_1:
    mach.beq [a0, s3], ^for.cond.outer.backedge_3, ^bb23 flow<label = "if.end12", probabilities = [0.142886, 0.857114], reason = "equality", superblock = 8, align = 4>
  ^bb23:
    mach.beq [a0, s4], ^if.then15_1, ^bb24 flow<probabilities = [0.166706, 0.833294], reason = "equality", superblock = 8>
  ^bb24:
    mach.beq [a0, s5], ^for.cond.outer.backedge_3, ^bb27 flow<probabilities = [0.200056, 0.799944], reason = "equality", superblock = 8>
  ^if.then15_1:
    mach.ld [a5 = s1], 0 access<align = 8, tbaa = ["long@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "@counts", dereferenceable>
    mach.addi [a5 = a5], 1
    mach.sd [a5, s1], 0 access<align = 8, tbaa = ["long@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "@counts">
    mach.j [] ^for.cond.outer.backedge_3 flow<label = "if.then15", superblock = 13, align = 4>
  ^for.cond.outer.backedge_3:
    mach.li [s6 =], 0
    mach.j [] ^bb27 flow<label = "for.cond.outer.backedge", superblock = 10>
  ^bb27:
    mach.ld [a5 = s0], 0 access<align = 8, tbaa = ["@0", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "argument">
    mach.j [] ^for.cond flow<superblock = 6>
  ^for.cond:
    mach.ld [a4 = s0], 8 access<align = 8, tbaa = ["@8", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "argument">
    mach.bltu [a5, a4], ^cond.end.thread_1, ^cond.end flow<label = "for.cond", probabilities = [0.9226, 0.07742], reason = "hazard-call", superblock = 0, align = 4>
  }
  mach.func @setup : () -> () linkage<local> frame<objects = [<size = 8, kind = "saved", offset = -8>], allocated, size = 16> {
    mach.address pcrel @prose.words [a5 =]
    mach.address pcrel @text [a4 =]
    mach.li [a3 =], 44
    mach.li [a2 =], 1989
    mach.li [a1 =], 11
    mach.li [a0 =], 0
    mach.j [] ^for.body.preheader.i flow<label = "entry", superblock = 5>
  ^for.body.preheader.i:
    mach.slli [a7 = a1], 13
    mach.xor [a1 = a7, a1]
    mach.srliw [a7 = a1], 17
    mach.xor [a1 = a7, a1]
    mach.andi [a7 = a1], 15
    mach.slli [a7 = a7], 3
    mach.add [a7 = a5, a7]
    mach.lbu [a6 = a7], 0 access<tbaa = ["omnipotent char@0", "Simple C/C++ TBAA@0"], base = "constant", dereferenceable>
    mach.lbu [t0 = a7], 1 access<tbaa = ["omnipotent char@0", "Simple C/C++ TBAA@0"], base = "constant", dereferenceable>
    mach.add [t1 = a4, a0]
    mach.sb [a6, t1], 0 access<tbaa = ["omnipotent char@0", "Simple C/C++ TBAA@0"], base = "@text">
    mach.addi [a7 = a7], 1
    mach.addi [a6 = a0], 1
    mach.beq [t0, zero], ^for.cond.cleanup.i, ^for.body.i flow<label = "for.body.preheader.i", probabilities = [0.5, 0.5], reason = "peeled", superblock = 1, align = 4>
  ^for.body.i:
    mach.lbu [a0 = a7], 1 access<tbaa = ["omnipotent char@0", "Simple C/C++ TBAA@0"], base = "constant">
    mach.add [t1 = a4, a6]
    mach.sb [t0, t1], 0 access<tbaa = ["omnipotent char@0", "Simple C/C++ TBAA@0"], base = "@text">
    mach.addi [t2 = a6], 1
    mach.beq [a0, zero], ^bb4, ^for.body.i_1 flow<label = "for.body.i", probabilities = [0.1, 0.9], reason = "back-edge", superblock = 0, align = 4>
  ^for.body.i_1:
    mach.lbu [t0 = a7], 2 access<tbaa = ["omnipotent char@0", "Simple C/C++ TBAA@0"], base = "constant">
    mach.sb [a0, t1], 1 access<tbaa = ["omnipotent char@0", "Simple C/C++ TBAA@0"], base = "@text">
    mach.addi [a6 = t2, a6], 1
    mach.addi [a7 = a7], 2
    mach.beq [t0, zero], ^for.cond.cleanup.i, ^for.body.i flow<label = "for.body.i", probabilities = [0.1, 0.9], reason = "back-edge", superblock = 0, loop = <finite>>
  ^bb4:
    mach.mv [a6 = t2]
    mach.j [] ^for.cond.cleanup.i flow<align = 4>
  ^for.cond.cleanup.i:
    mach.slli [a0 = a1], 5
    mach.xor [a1 = a0, a1]
    mach.andi [a0 = a1], 240
    mach.beq [a0, zero], ^if.then.i, ^if.end.i flow<label = "for.cond.cleanup.i", probabilities = [0.4194, 0.5806], reason = "equality", superblock = 2, align = 4>
  ^if.end.i:
    mach.andi [a0 = a1], 1792
    mach.sltiu [a0 = a0], 1
    mach.sub [a0 = zero, a0]
    mach.andi [a0 = a0], -22
    mach.addi [a0 = a0], 32
    mach.add [a7 = a4, a6]
    mach.sb [a0, a7], 0 access<tbaa = ["omnipotent char@0", "Simple C/C++ TBAA@0"], base = "@text">
    mach.addiw [a0 = a6], 1
    mach.blt [a6, a2], ^for.body.preheader.i, ^while.cond14.preheader.i flow<label = "if.end.i", probabilities = [0.9, 0.1], reason = "back-edge", superblock = 2, loop = <finite>>
  ^if.then.i:
    mach.addiw [a0 = a6], 0
    mach.add [a0 = a4, a0]
    mach.sb [a3, a0], 0 access<tbaa = ["omnipotent char@0", "Simple C/C++ TBAA@0"], base = "@text">
    mach.andi [a0 = a1], 1792
    mach.sltiu [a0 = a0], 1
    mach.sub [a0 = zero, a0]
    mach.andi [a0 = a0], -22
    mach.addi [a0 = a0], 32
    mach.addiw [a7 = a6], 1
    mach.add [t0 = a4, a7]
    mach.sb [a0, t0], 0 access<tbaa = ["omnipotent char@0", "Simple C/C++ TBAA@0"], base = "@text">
    mach.addiw [a0 = a7, a6], 1
    mach.blt [a7, a2], ^for.body.preheader.i, ^bb8 flow<label = "if.then.i", probabilities = [0.9, 0.1], reason = "back-edge", superblock = 3, loop = <finite>, align = 4>
  ^bb8:
    mach.mv [a6 = a7]
    mach.j [] ^while.cond14.preheader.i
  ^while.cond14.preheader.i:
    mach.li [a5 =], 1999
    mach.bltu [a6, a5], ^while.body17.preheader.i, ^prose.exit flow<label = "while.cond14.preheader.i", probabilities = [0.619, 0.381], reason = "guard", superblock = 4>
  ^while.body17.preheader.i:
    mach.addi [sp = sp], -16
    mach.cfi [] asm<text = ".cfi_def_cfa sp, 16">
    mach.sd [ra, sp], 8 object 0 access<align = 8>
    mach.cfi [] asm<text = ".cfi_offset ra, -8">
    mach.addi [a4 = a4], 1
    mach.add [a0 = a4, a6]
    mach.li [a5 =], 1999
    mach.subw [a2 = a5, a6]
    mach.li [a1 =], 0
    mach.call @memset [a0 = a0, a1, a2] convention<inputs = ["a0", "a1", "a2"], outputs = ["a0"], source_inputs = ["ptr", "i32", "i64"], source_outputs = ["ptr"]>
    mach.ld [ra = sp], 8 object 0 access<align = 8>
    mach.addi [sp = sp], 16
    mach.cfi [] asm<text = ".cfi_def_cfa sp, 0">
    mach.cfi [] asm<text = ".cfi_restore ra">
    mach.ret [] flow<label = "while.body17.preheader.i", superblock = 4>
  ^prose.exit:
    mach.ret [] flow<label = "prose.exit", superblock = 6, align = 4>
  }
  mach.func @run : () -> () linkage<local> frame<objects = [<size = 24, offset = -32>, <size = 8, kind = "saved", offset = -8>], allocated, size = 32> {
    mach.addi [sp = sp], -32
    mach.cfi [] asm<text = ".cfi_def_cfa sp, 32">
    mach.sd [ra, sp], 24 object 1 access<align = 8>
    mach.cfi [] asm<text = ".cfi_offset ra, -8">
    mach.address pcrel @text [a5 =]
    mach.sd [a5, sp], 0 object 0 access<align = 8, tbaa = ["@0", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "private.0">
    mach.sd [a5, sp], 8 object 0 access<align = 8, tbaa = ["@8", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "private.0">
    mach.addi [a5 = a5], 2000
    mach.sd [a5, sp], 16 object 0 access<align = 8, tbaa = ["@16", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"], base = "private.0">
    mach.addi [a0 = sp], 0
    mach.call @count [a0] contract<parameters = [<nonnull, nocapture>]> convention<inputs = ["a0"], source_inputs = ["ptr"]>
    mach.ld [ra = sp], 24 object 1 access<align = 8>
    mach.addi [sp = sp], 32
    mach.cfi [] asm<text = ".cfi_def_cfa sp, 0">
    mach.cfi [] asm<text = ".cfi_restore ra">
    mach.ret [] flow<label = "entry">
  }
  mach.func @check : () -> i64 linkage<local> convention<outputs = ["a0"]> frame<allocated, size = 0> {
    mach.li [a5 =], 24
    mach.li [a0 =], 5381
    mach.address pcrel @counts [a4 =]
    mach.j [] ^for.body.i flow<label = "entry", superblock = 1>
  ^for.body.i:
    mach.ld [a3 = a4], 0 access<align = 8, base = "@counts">
    mach.slli [a2 = a0], 5
    mach.add [a2 = a2, a0]
    mach.srli [a0 = a0], 59
    mach.add [a2 = a2, a0]
    mach.add [a0 = a2, a3]
    mach.addi [a5 = a5], -8
    mach.addi [a4 = a4], 8
    mach.beq [a5, zero], ^hash.exit, ^for.body.i flow<label = "for.body.i", probabilities = [0.04, 0.96], reason = "counted", superblock = 0, loop = <finite>, align = 4>
  ^hash.exit:
    mach.ret [a0] flow<label = "hash.exit", superblock = 2>
  }
  prim.func @memset : (!prim.ptr, i32, i64) -> !prim.ptr
}
