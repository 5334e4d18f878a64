; ModuleID = '<string>'
source_filename = "<string>"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@numba_rt_range1_difference = local_unnamed_addr constant { ptr, i64, i64, i64, i64, i64, [5 x i8] } { ptr @run, i64 5, i64 29, i64 0, i64 448, i64 0, [5 x i8] c"\0A\06\06\0A\06" }

; Function Attrs: nounwind
define internal void @run(ptr readonly captures(none) %values, ptr readonly captures(none) %space, i64 %begin, i64 %end, ptr noalias readnone captures(none) %frame) #0 {
b0:
  %v2 = load ptr, ptr %values, align 8
  %v3 = getelementptr i8, ptr %values, i64 8
  %v4 = load i64, ptr %v3, align 8
  %v5 = getelementptr i8, ptr %values, i64 16
  %v6 = load i64, ptr %v5, align 8
  %v7 = getelementptr i8, ptr %values, i64 24
  %v8 = load ptr, ptr %v7, align 8
  %v9 = getelementptr i8, ptr %values, i64 32
  %v10 = load i64, ptr %v9, align 8
  %v11 = getelementptr i8, ptr %space, i64 8
  %v12 = load i64, ptr %v11, align 8
  %v18 = icmp ugt i64 %v12, 4194303
  %v19 = shl i64 %v10, 3
  %v20 = getelementptr i8, ptr %v8, i64 %v19
  %v21 = shl i64 %v4, 3
  %v22 = getelementptr i8, ptr %v2, i64 %v21
  %v23 = icmp ule ptr %v20, %v2
  %v24 = icmp ule ptr %v22, %v8
  %v25 = or i1 %v24, %v23
  %v27 = and i1 %v18, %v25
  %v29 = sub i64 %end, %begin
  %v30 = and i64 %v29, 7
  %v31 = sub i64 %end, %v30
  %v385 = icmp slt i64 %begin, %v31
  br i1 %v385, label %b34, label %b35

b34:                                              ; preds = %b0, %phase0.full8.exit
  %v32.06 = phi i64 [ %v42, %phase0.full8.exit ], [ %begin, %b0 ]
  %v39 = icmp ult i64 %v32.06, 72057594037927936
  tail call void @llvm.assume(i1 %v39)
  %v2.i = getelementptr double, ptr %v2, i64 %v32.06
  %v5.i = getelementptr double, ptr %v2.i, i64 %v6
  %v8.i = load <8 x double>, ptr %v5.i, align 1
  %v9.i = load <8 x double>, ptr %v2.i, align 1
  %v10.i = fsub contract <8 x double> %v8.i, %v9.i
  %v11.i = getelementptr double, ptr %v8, i64 %v32.06
  br i1 %v27, label %b12.i, label %b13.i

b13.i:                                            ; preds = %b34
  store <8 x double> %v10.i, ptr %v11.i, align 1
  br label %phase0.full8.exit

b12.i:                                            ; preds = %b34
  %v15.i = ptrtoint ptr %v11.i to i64
  %v16.i = and i64 %v15.i, 63
  %v17.i = icmp eq i64 %v16.i, 0
  br i1 %v17.i, label %b18.i, label %b19.i

b19.i:                                            ; preds = %b12.i
  %v23.i = and i64 %v15.i, 15
  %v24.i = icmp eq i64 %v23.i, 0
  br i1 %v24.i, label %b25.i, label %b26.i

b26.i:                                            ; preds = %b19.i
  store <8 x double> %v10.i, ptr %v11.i, align 1
  br label %phase0.full8.exit

b25.i:                                            ; preds = %b19.i
  store <8 x double> %v10.i, ptr %v11.i, align 16, !nontemporal !0
  br label %phase0.full8.exit

b18.i:                                            ; preds = %b12.i
  store <8 x double> %v10.i, ptr %v11.i, align 64, !nontemporal !0
  br label %phase0.full8.exit

phase0.full8.exit:                                ; preds = %b13.i, %b26.i, %b25.i, %b18.i
  %v42 = add nuw nsw i64 %v32.06, 8
  %v38 = icmp slt i64 %v42, %v31
  br i1 %v38, label %b34, label %b35

b35:                                              ; preds = %phase0.full8.exit, %b0
  %v44.not = icmp eq i64 %v30, 0
  br i1 %v44.not, label %b46, label %b45

b45:                                              ; preds = %b35
  %v47 = icmp ult i64 %v31, 72057594037927936
  tail call void @llvm.assume(i1 %v47)
  %notmask = shl nsw i64 -1, %v30
  %0 = trunc nsw i64 %notmask to i8
  %v1.i = xor i8 %0, -1
  %v2.i1 = bitcast i8 %v1.i to <8 x i1>
  %v4.i = getelementptr double, ptr %v2, i64 %v31
  %v7.i = getelementptr double, ptr %v4.i, i64 %v6
  %v10.i2 = tail call <8 x double> @llvm.masked.load.v8f64.p0(ptr %v7.i, <8 x i1> %v2.i1, <8 x double> zeroinitializer)
  %v11.i3 = freeze <8 x double> %v10.i2
  %v12.i = tail call <8 x double> @llvm.masked.load.v8f64.p0(ptr %v4.i, <8 x i1> %v2.i1, <8 x double> zeroinitializer)
  %v13.i = freeze <8 x double> %v12.i
  %v14.i = fsub contract <8 x double> %v11.i3, %v13.i
  %v15.i4 = getelementptr double, ptr %v8, i64 %v31
  tail call void @llvm.masked.store.v8f64.p0(<8 x double> %v14.i, ptr %v15.i4, <8 x i1> %v2.i1)
  br label %b46

b46:                                              ; preds = %b45, %b35
  br i1 %v27, label %b52, label %b53

b52:                                              ; preds = %b46
  tail call void @llvm.x86.sse.sfence()
  br label %b53

b53:                                              ; preds = %b52, %b46
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: write)
declare void @llvm.assume(i1 noundef) #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: read)
declare <8 x double> @llvm.masked.load.v8f64.p0(ptr captures(none), <8 x i1>, <8 x double>) #2

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: write)
declare void @llvm.masked.store.v8f64.p0(<8 x double>, ptr captures(none), <8 x i1>) #3

; Function Attrs: nounwind
declare void @llvm.x86.sse.sfence() #4

attributes #0 = { nounwind "min-legal-vector-width"="256" "prefer-vector-width"="256" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: write) }
attributes #2 = { mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: read) }
attributes #3 = { mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: write) }
attributes #4 = { nounwind }

!0 = !{i32 1}
