builtin.module attributes {prim.target = #prim.target<source = "benchmarks/programs/speed/wc.c">} {
  prim.global @counts linkage<local, align = 8> storage<size = 24>
  prim.global @text linkage<local, align = 1> storage<size = 2000>
  prim.global @prose.words linkage<kind = "internal", local, align = 1> storage<size = 128, constant, data = "the\00\00\00\00\00loop\00\00\00\00of\00\00\00\00\00\00a\00\00\00\00\00\00\00branch\00\00is\00\00\00\00\00\00taken\00\00\00and\00\00\00\00\00in\00\00\00\00\00\00trace\00\00\00block\00\00\00to\00\00\00\00\00\00hot\00\00\00\00\00path\00\00\00\00exit\00\00\00\001993">
  mach.func @refill : (!prim.ptr) -> i32 linkage<local> contract<parameters = [<nocapture>], results = [<extend = "sign">], traits = ["willreturn", "mustprogress"]> convention<inputs = ["a0"], outputs = ["a0"]> frame<allocated> {
    mach.ld [a5 = a0], 0 access<align = 8, tbaa = ["@0", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"]>
    mach.ld [a4 = a0], 16 access<align = 8, tbaa = ["@16", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"]>
    mach.li [a3 =], -1
    mach.beq [a5, a4], ^return, ^if.end flow<label = "entry">
  ^if.end:
    mach.sub [a3 = a4, a5]
    mach.li [a2 =], 256
    mach.blt [a2, a3], ^bb2, ^bb3 flow<label = "if.end", probabilities = [0.5, 0.5], reason = "select">
  ^bb2:
    mach.addi [a4 = a5], 256
    mach.j [] ^bb3
  ^bb3:
    mach.sd [a4, a0], 8 access<align = 8, tbaa = ["@8", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"]>
    mach.addi [a4 = a5], 1
    mach.sd [a4, a0], 0 access<align = 8, tbaa = ["@0", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"]>
    mach.lbu [a3 = a5], 0 access<tbaa = ["omnipotent char@0", "Simple C/C++ TBAA@0"]>
    mach.j [] ^return
  ^return:
    mach.mv [a0 = a3]
    mach.ret [a0] flow<label = "return">
  }
  mach.func @count : (!prim.ptr) -> () linkage<local> contract<parameters = [<nocapture>]> convention<inputs = ["a0"]> frame<allocated> {
    mach.mv [s0 = a0]
    mach.address pcrel @counts [s1 =]
    mach.li [s2 =], 94
    mach.li [s3 =], 32
    mach.li [s4 =], 10
    mach.li [s5 =], 9
    mach.li [s6 =], 0
    mach.j [] ^for.cond.outer flow<label = "entry">
  ^for.cond.outer:
    mach.j [] ^for.cond flow<label = "for.cond.outer">
  ^for.cond:
    mach.ld [a5 = s0], 0 access<align = 8, tbaa = ["@0", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"]>
    mach.ld [a4 = s0], 8 access<align = 8, tbaa = ["@8", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"]>
    mach.bltu [a5, a4], ^cond.end.thread, ^cond.end flow<label = "for.cond">
  ^cond.end.thread:
    mach.addi [a4 = a5], 1
    mach.sd [a4, s0], 0 access<align = 8, tbaa = ["@0", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"]>
    mach.lbu [a0 = a5], 0 access<tbaa = ["omnipotent char@0", "Simple C/C++ TBAA@0"]>
    mach.j [] ^if.end flow<label = "cond.end.thread">
  ^cond.end:
    mach.mv [a0 = s0]
    mach.call @refill [a0 = a0] contract<parameters = [<nonnull, nocapture>], results = [<extend = "sign">], traits = ["willreturn", "mustprogress", "tail"]> convention<inputs = ["a0"], outputs = ["a0"], source_inputs = ["ptr"], source_outputs = ["i32"]>
    mach.blt [a0, zero], ^for.end, ^if.end flow<label = "cond.end">
  ^if.end:
    mach.ld [a5 = s1], 16 access<align = 8, tbaa = ["long@0", "omnipotent char@0", "Simple C/C++ TBAA@0"]>
    mach.addi [a5 = a5], 1
    mach.sd [a5, s1], 16 access<align = 8, tbaa = ["long@0", "omnipotent char@0", "Simple C/C++ TBAA@0"]>
    mach.addiw [a5 = a0], -33
    mach.bltu [a5, s2], ^if.then8, ^if.end12 flow<label = "if.end">
  ^if.then8:
    mach.li [a5 =], 1
    mach.beq [s6, zero], ^if.then9, ^bb7 flow<label = "if.then8">
  ^bb7:
    mach.li [s6 =], 1
    mach.j [] ^for.cond.outer.backedge
  ^for.cond.outer.backedge:
    mach.j [] ^for.cond.outer flow<label = "for.cond.outer.backedge">
  ^if.then9:
    mach.ld [a5 = s1], 8 access<align = 8, tbaa = ["long@0", "omnipotent char@0", "Simple C/C++ TBAA@0"]>
    mach.addi [a5 = a5], 1
    mach.sd [a5, s1], 8 access<align = 8, tbaa = ["long@0", "omnipotent char@0", "Simple C/C++ TBAA@0"]>
    mach.li [s6 =], 1
    mach.j [] ^for.cond.outer.backedge flow<label = "if.then9">
  ^if.end12:
    mach.beq [a0, s3], ^bb11, ^bb12 flow<label = "if.end12", probabilities = [0.25, 0.75]>
  ^bb11:
    mach.li [s6 =], 0
    mach.j [] ^for.cond.outer.backedge
  ^bb12:
    mach.beq [a0, s4], ^if.then15, ^bb13 flow<probabilities = [0.333333, 0.666667]>
  ^bb13:
    mach.beq [a0, s5], ^bb14, ^for.cond flow<probabilities = [0.5, 0.5]>
  ^bb14:
    mach.li [s6 =], 0
    mach.j [] ^for.cond.outer.backedge
  ^if.then15:
    mach.ld [a5 = s1], 0 access<align = 8, tbaa = ["long@0", "omnipotent char@0", "Simple C/C++ TBAA@0"]>
    mach.addi [a5 = a5], 1
    mach.sd [a5, s1], 0 access<align = 8, tbaa = ["long@0", "omnipotent char@0", "Simple C/C++ TBAA@0"]>
    mach.li [s6 =], 0
    mach.j [] ^for.cond.outer.backedge flow<label = "if.then15">
  ^for.end:
    mach.ret [] flow<label = "for.end">
  }
  mach.func @setup : () -> () linkage<local> frame<allocated> {
    mach.address pcrel @prose.words [a5 =]
    mach.address pcrel @text [a4 =]
    mach.li [a3 =], 44
    mach.li [a2 =], 1989
    mach.li [a1 =], 11
    mach.li [a0 =], 0
    mach.j [] ^for.body.preheader.i flow<label = "entry">
  ^while.cond14.preheader.i:
    mach.li [a5 =], 1999
    mach.bltu [t0, a5], ^while.body17.preheader.i, ^prose.exit flow<label = "while.cond14.preheader.i">
  ^while.body17.preheader.i:
    mach.addi [a4 = a4], 1
    mach.add [a0 = a4, t0]
    mach.li [a5 =], 1999
    mach.subw [a2 = a5, t0]
    mach.li [a1 =], 0
    mach.call @memset [a0 = a0, a1, a2] convention<inputs = ["a0", "a1", "a2"], outputs = ["a0"], source_inputs = ["ptr", "i32", "i64"], source_outputs = ["ptr"]>
    mach.j [] ^prose.exit flow<label = "while.body17.preheader.i">
  ^for.body.preheader.i:
    mach.slli [a7 = a1], 13
    mach.xor [a1 = a7, a1]
    mach.srliw [a7 = a1], 17
    mach.xor [a1 = a7, a1]
    mach.andi [a7 = a1], 15
    mach.slli [a7 = a7], 3
    mach.add [a7 = a5, a7]
    mach.lbu [a6 = a7], 0 access<tbaa = ["omnipotent char@0", "Simple C/C++ TBAA@0"]>
    mach.j [] ^for.body.i flow<label = "for.body.preheader.i">
  ^for.cond.cleanup.i:
    mach.slli [a0 = a1], 5
    mach.xor [a1 = a0, a1]
    mach.andi [a0 = a1], 240
    mach.beq [a0, zero], ^if.then.i, ^if.end.i flow<label = "for.cond.cleanup.i">
  ^for.body.i:
    mach.addi [t0 = a0], 1
    mach.add [a0 = a4, a0]
    mach.sb [a6, a0], 0 access<tbaa = ["omnipotent char@0", "Simple C/C++ TBAA@0"]>
    mach.addi [a0 = a7], 1
    mach.lbu [a6 = a7], 1 access<tbaa = ["omnipotent char@0", "Simple C/C++ TBAA@0"]>
    mach.mv [a7 = a0]
    mach.mv [a0 = t0]
    mach.beq [a6, zero], ^for.cond.cleanup.i, ^for.body.i flow<label = "for.body.i", loop = <finite>>
  ^if.then.i:
    mach.addiw [a0 = t0], 1
    mach.slli [a7 = t0], 32
    mach.srai [a7 = a7], 32
    mach.add [a7 = a4, a7]
    mach.sb [a3, a7], 0 access<tbaa = ["omnipotent char@0", "Simple C/C++ TBAA@0"]>
    mach.mv [t0 = a0]
    mach.j [] ^if.end.i flow<label = "if.then.i">
  ^if.end.i:
    mach.andi [a0 = a1], 1792
    mach.sltiu [a0 = a0], 1
    mach.sub [a0 = zero, a0]
    mach.andi [a0 = a0], -22
    mach.addi [a7 = a0], 32
    mach.addiw [a0 = t0], 1
    mach.add [a6 = a4, t0]
    mach.sb [a7, a6], 0 access<tbaa = ["omnipotent char@0", "Simple C/C++ TBAA@0"]>
    mach.blt [t0, a2], ^for.body.preheader.i, ^while.cond14.preheader.i flow<label = "if.end.i", loop = <finite>>
  ^prose.exit:
    mach.ret [] flow<label = "prose.exit">
  }
  mach.func @run : () -> () linkage<local> frame<objects = [<size = 24>], allocated> {
    mach.address pcrel @text [a5 =]
    mach.sd [a5, sp], 0 object 0 access<align = 8, tbaa = ["@0", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"]>
    mach.sd [a5, sp], 8 object 0 access<align = 8, tbaa = ["@8", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"]>
    mach.addi [a5 = a5], 2000
    mach.sd [a5, sp], 16 object 0 access<align = 8, tbaa = ["@16", "p1 omnipotent char@0", "any pointer@0", "omnipotent char@0", "Simple C/C++ TBAA@0"]>
    mach.frame_address 0, 0 [a0 =]
    mach.call @count [a0] contract<parameters = [<nonnull, nocapture>]> convention<inputs = ["a0"], source_inputs = ["ptr"]>
    mach.ret [] flow<label = "entry">
  }
  mach.func @check : () -> i64 linkage<local> convention<outputs = ["a0"]> frame<allocated> {
    mach.li [a5 =], 33
    mach.li [a4 =], 24
    mach.li [a0 =], 5381
    mach.address pcrel @counts [a3 =]
    mach.j [] ^for.body.i flow<label = "entry">
  ^for.body.i:
    mach.lwu [a2 = a3], 0 access<align = 4>
    mach.lwu [a1 = a3], 4 access<align = 4>
    mach.slli [a1 = a1], 32
    mach.or [a2 = a2, a1]
    mach.mul [a1 = a5, a0]
    mach.srli [a0 = a0], 59
    mach.add [a1 = a1, a0]
    mach.add [a0 = a1, a2]
    mach.addi [a4 = a4], -8
    mach.addi [a3 = a3], 8
    mach.beq [a4, zero], ^hash.exit, ^for.body.i flow<label = "for.body.i", loop = <finite>>
  ^hash.exit:
    mach.ret [a0] flow<label = "hash.exit">
  }
  prim.func @memset : (!prim.ptr, i32, i64) -> !prim.ptr
}
