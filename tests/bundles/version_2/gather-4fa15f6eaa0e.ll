; ModuleID = '<string>'
source_filename = "<string>"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@numba_rt_ndrange1_gather = local_unnamed_addr constant { ptr, i64, i64, i64, i64, i64, [10 x i8] } { ptr @run, i64 10, i64 81, i64 0, i64 2048, i64 0, [10 x i8] c"\0B\06\0A\06\0A\06\0A\06\0A\0B" }

; Function Attrs: nofree norecurse nounwind memory(readwrite, target_mem0: read, target_mem1: read)
define internal void @run(ptr readonly captures(none) %values, ptr readonly captures(none) %space, i64 %begin, i64 %end, ptr noalias readnone captures(none) %frame) #0 {
b0:
  %v36.i = alloca <8 x i64>, align 64
  %v32.i = alloca <8 x i64>, align 64
  %v2 = load ptr, ptr %values, align 8
  %v3 = getelementptr i8, ptr %values, i64 8
  %v4 = load i64, ptr %v3, align 8
  %v5 = getelementptr i8, ptr %values, i64 16
  %v6 = load ptr, ptr %v5, align 8
  %v7 = getelementptr i8, ptr %values, i64 24
  %v8 = load i64, ptr %v7, align 8
  %v9 = getelementptr i8, ptr %values, i64 32
  %v10 = load ptr, ptr %v9, align 8
  %v13 = getelementptr i8, ptr %values, i64 48
  %v14 = load ptr, ptr %v13, align 8
  %v17 = getelementptr i8, ptr %values, i64 64
  %v18 = load ptr, ptr %v17, align 8
  %v23 = getelementptr i8, ptr %space, i64 32
  %v24 = load i64, ptr %v23, align 8
  %v28 = add i64 %v24, -1
  %v29 = icmp ult i64 %v28, 72057594037927936
  tail call void @llvm.assume(i1 %v29)
  %v43 = and i64 %v24, 7
  %v44 = icmp eq i64 %v43, 0
  %v5494 = icmp slt i64 %begin, %end
  br i1 %v44, label %b49.preheader, label %b122.preheader

b122.preheader:                                   ; preds = %b0
  br i1 %v5494, label %b133.preheader.lr.ph, label %b42

b133.preheader.lr.ph:                             ; preds = %b122.preheader
  %v5.i = and i64 %v8, 9223372036854775807
  %v15.i8 = insertelement <8 x i64> poison, i64 %v5.i, i64 0
  %v16.i = shufflevector <8 x i64> %v15.i8, <8 x i64> poison, <8 x i32> zeroinitializer
  %v4.i = and i64 %v4, 9223372036854775807
  %v43.i10 = ptrtoint ptr %v6 to i64
  %v44.i11 = insertelement <8 x i64> poison, i64 %v43.i10, i64 0
  %v45.i12 = shufflevector <8 x i64> %v44.i11, <8 x i64> poison, <8 x i32> zeroinitializer
  %v52.i = getelementptr double, ptr %v2, i64 %v4.i
  br label %b133.preheader

b49.preheader:                                    ; preds = %b0
  br i1 %v5494, label %b60.preheader.lr.ph, label %b42

b60.preheader.lr.ph:                              ; preds = %b49.preheader
  %v3.i = and i64 %v8, 9223372036854775807
  %v12.i = insertelement <8 x i64> poison, i64 %v3.i, i64 0
  %v13.i = shufflevector <8 x i64> %v12.i, <8 x i64> poison, <8 x i32> zeroinitializer
  %v2.i = and i64 %v4, 9223372036854775807
  %v39.i = ptrtoint ptr %v6 to i64
  %v40.i = insertelement <8 x i64> poison, i64 %v39.i, i64 0
  %v41.i = shufflevector <8 x i64> %v40.i, <8 x i64> poison, <8 x i32> zeroinitializer
  %v48.i = getelementptr double, ptr %v2, i64 %v2.i
  %v79 = and i64 %v24, 8
  %v80 = icmp eq i64 %v79, 0
  br label %b60.preheader

b42:                                              ; preds = %b159, %b83, %b122.preheader, %b49.preheader, %phase0.partial8.exit.thread, %phase0.full8.exit.thread
  ret void

b60.preheader:                                    ; preds = %b60.preheader.lr.ph, %b83
  %v48.095 = phi i64 [ %begin, %b60.preheader.lr.ph ], [ %v119, %b83 ]
  %v68 = mul i64 %v48.095, %v24
  br label %b61

b61:                                              ; preds = %b60.preheader, %b74
  %v59.089 = phi i64 [ 0, %b60.preheader ], [ %v75, %b74 ]
  %v70 = add i64 %v59.089, %v68
  call void @llvm.lifetime.start.p0(ptr nonnull %v32.i)
  %v6.i = getelementptr i32, ptr %v10, i64 %v70
  %v9.i = load <8 x i32>, ptr %v6.i, align 1
  %v10.i = sext <8 x i32> %v9.i to <8 x i64>
  %v11.i = icmp slt <8 x i32> %v9.i, zeroinitializer
  %v14.i = select <8 x i1> %v11.i, <8 x i64> %v13.i, <8 x i64> zeroinitializer
  %v15.i = add <8 x i64> %v14.i, %v10.i
  %v18.i = icmp uge <8 x i64> %v15.i, %v13.i
  %0 = bitcast <8 x i1> %v18.i to i8
  %v23.not.i.not = icmp eq i8 %0, 0
  br i1 %v23.not.i.not, label %b74, label %phase0.full8.exit.thread, !prof !0

phase0.full8.exit.thread:                         ; preds = %b61
  %v28.i = tail call range(i8 0, 9) i8 @llvm.cttz.i8(i8 %0, i1 true)
  %v29.i = zext nneg i8 %v28.i to i64
  %v31.i = or disjoint i64 %v70, %v29.i
  store <8 x i64> %v10.i, ptr %v32.i, align 64
  %v34.i = getelementptr i64, ptr %v32.i, i64 %v29.i
  %v35.i = load i64, ptr %v34.i, align 8
  tail call fastcc void @report_index(ptr %v18, i64 %v31.i, i64 %v35.i, i64 %v3.i)
  call void @llvm.lifetime.end.p0(ptr nonnull %v32.i)
  br label %b42

b62:                                              ; preds = %b74
  %v93 = mul i64 %v48.095, %v24
  %1 = getelementptr double, ptr %v14, i64 %v93
  br i1 %v80, label %b86, label %b103

b74:                                              ; preds = %b61
  %v42.i = shl <8 x i64> %v15.i, splat (i64 3)
  %v43.i = add <8 x i64> %v42.i, %v41.i
  %v44.i = inttoptr <8 x i64> %v43.i to <8 x ptr>
  %v45.i = tail call <8 x double> @llvm.masked.gather.v8f64.v8p0(<8 x ptr> %v44.i, <8 x i1> splat (i1 true), <8 x double> poison)
  %v46.i = freeze <8 x double> %v45.i
  %v47.i = xor i64 %v59.089, -1
  %v49.i = getelementptr double, ptr %v48.i, i64 %v47.i
  %v50.i = getelementptr i8, ptr %v49.i, i64 -56
  %v51.i = shufflevector <8 x double> %v46.i, <8 x double> poison, <8 x i32> <i32 7, i32 6, i32 5, i32 4, i32 3, i32 2, i32 1, i32 0>
  store <8 x double> %v51.i, ptr %v50.i, align 1
  call void @llvm.lifetime.end.p0(ptr nonnull %v32.i)
  %v75 = add nuw nsw i64 %v59.089, 8
  %v65 = icmp samesign ult i64 %v75, %v24
  br i1 %v65, label %b61, label %b62

b83:                                              ; preds = %b103, %b86
  %v119 = add i64 %v48.095, 1
  %exitcond106.not = icmp eq i64 %v119, %end
  br i1 %exitcond106.not, label %b42, label %b60.preheader

b86:                                              ; preds = %b62, %b86
  %v84.093 = phi i64 [ %v99, %b86 ], [ 0, %b62 ]
  %v4.i25 = xor i64 %v84.093, -1
  %v5.i26 = getelementptr double, ptr %v48.i, i64 %v4.i25
  %v8.i27 = getelementptr i8, ptr %v5.i26, i64 -120
  %v9.i28 = load <16 x double>, ptr %v8.i27, align 1
  %v10.i29 = shufflevector <16 x double> %v9.i28, <16 x double> poison, <16 x i32> <i32 15, i32 14, i32 13, i32 12, i32 11, i32 10, i32 9, i32 8, i32 7, i32 6, i32 5, i32 4, i32 3, i32 2, i32 1, i32 0>
  %v11.i30 = getelementptr double, ptr %1, i64 %v84.093
  store <16 x double> %v10.i29, ptr %v11.i30, align 1
  %v99 = add nuw nsw i64 %v84.093, 16
  %v90 = icmp samesign ult i64 %v99, %v24
  br i1 %v90, label %b86, label %b83

b103:                                             ; preds = %b62, %b103
  %v101.091 = phi i64 [ %v116, %b103 ], [ 0, %b62 ]
  %v4.i33 = xor i64 %v101.091, -1
  %v5.i34 = getelementptr double, ptr %v48.i, i64 %v4.i33
  %v8.i35 = getelementptr i8, ptr %v5.i34, i64 -56
  %v9.i36 = load <8 x double>, ptr %v8.i35, align 1
  %v10.i37 = shufflevector <8 x double> %v9.i36, <8 x double> poison, <8 x i32> <i32 7, i32 6, i32 5, i32 4, i32 3, i32 2, i32 1, i32 0>
  %v11.i38 = getelementptr double, ptr %1, i64 %v101.091
  store <8 x double> %v10.i37, ptr %v11.i38, align 1
  %v116 = add nuw nsw i64 %v101.091, 8
  %v107 = icmp samesign ult i64 %v116, %v24
  br i1 %v107, label %b103, label %b83

b133.preheader:                                   ; preds = %b133.preheader.lr.ph, %b159
  %v121.087 = phi i64 [ %begin, %b133.preheader.lr.ph ], [ %v178, %b159 ]
  %v143 = mul i64 %v121.087, %v24
  br label %b134

b158.lr.ph:                                       ; preds = %b151
  %v167 = mul i64 %v121.087, %v24
  %2 = getelementptr double, ptr %v14, i64 %v167
  br label %b158

b134:                                             ; preds = %b133.preheader, %b151
  %v132.083 = phi i64 [ 0, %b133.preheader ], [ %v152, %b151 ]
  %v139 = sub nuw nsw i64 %v24, %v132.083
  %3 = tail call i64 @llvm.umin.i64(i64 %v139, i64 8)
  %v145 = add i64 %v132.083, %v143
  %notmask2 = shl nsw i64 -1, %3
  call void @llvm.lifetime.start.p0(ptr nonnull %v36.i)
  %4 = trunc i64 %notmask2 to i8
  %v1.i = xor i8 %4, -1
  %v2.i3 = bitcast i8 %v1.i to <8 x i1>
  %v8.i = getelementptr i32, ptr %v10, i64 %v145
  %v11.i4 = tail call <8 x i32> @llvm.masked.load.v8i32.p0(ptr %v8.i, <8 x i1> %v2.i3, <8 x i32> zeroinitializer)
  %v12.i5 = freeze <8 x i32> %v11.i4
  %v13.i6 = sext <8 x i32> %v12.i5 to <8 x i64>
  %v14.i7 = icmp slt <8 x i32> %v12.i5, zeroinitializer
  %v17.i = select <8 x i1> %v14.i7, <8 x i64> %v16.i, <8 x i64> zeroinitializer
  %v18.i9 = add <8 x i64> %v17.i, %v13.i6
  %v21.i = icmp uge <8 x i64> %v18.i9, %v16.i
  %v26.i = select <8 x i1> %v2.i3, <8 x i1> %v21.i, <8 x i1> zeroinitializer
  %5 = bitcast <8 x i1> %v26.i to i8
  %v27.not.i.not = icmp eq i8 %5, 0
  br i1 %v27.not.i.not, label %b151, label %phase0.partial8.exit.thread, !prof !0

phase0.partial8.exit.thread:                      ; preds = %b134
  %v32.i20 = tail call range(i8 0, 9) i8 @llvm.cttz.i8(i8 %5, i1 true)
  %v33.i = zext nneg i8 %v32.i20 to i64
  %v35.i21 = add i64 %v145, %v33.i
  store <8 x i64> %v13.i6, ptr %v36.i, align 64
  %v38.i = getelementptr i64, ptr %v36.i, i64 %v33.i
  %v39.i22 = load i64, ptr %v38.i, align 8
  tail call fastcc void @report_index(ptr %v18, i64 %v35.i21, i64 %v39.i22, i64 %v5.i)
  call void @llvm.lifetime.end.p0(ptr nonnull %v36.i)
  br label %b42

b151:                                             ; preds = %b134
  %v46.i13 = shl <8 x i64> %v18.i9, splat (i64 3)
  %v47.i14 = add <8 x i64> %v46.i13, %v45.i12
  %v48.i15 = inttoptr <8 x i64> %v47.i14 to <8 x ptr>
  %v49.i16 = tail call <8 x double> @llvm.masked.gather.v8f64.v8p0(<8 x ptr> %v48.i15, <8 x i1> %v2.i3, <8 x double> zeroinitializer)
  %v50.i17 = freeze <8 x double> %v49.i16
  %v51.i18 = xor i64 %v132.083, -1
  %v53.i = getelementptr double, ptr %v52.i, i64 %v51.i18
  %v54.i = getelementptr i8, ptr %v53.i, i64 -56
  %v55.i = shufflevector <8 x double> %v50.i17, <8 x double> poison, <8 x i32> <i32 7, i32 6, i32 5, i32 4, i32 3, i32 2, i32 1, i32 0>
  %v56.i = shufflevector <8 x i1> %v2.i3, <8 x i1> poison, <8 x i32> <i32 7, i32 6, i32 5, i32 4, i32 3, i32 2, i32 1, i32 0>
  tail call void @llvm.masked.store.v8f64.p0(<8 x double> %v55.i, ptr %v54.i, <8 x i1> %v56.i)
  call void @llvm.lifetime.end.p0(ptr nonnull %v36.i)
  %v152 = add nuw nsw i64 %v132.083, 8
  %v138 = icmp samesign ult i64 %v152, %v24
  br i1 %v138, label %b134, label %b158.lr.ph

b158:                                             ; preds = %b158.lr.ph, %b158
  %v156.085 = phi i64 [ 0, %b158.lr.ph ], [ %v175, %b158 ]
  %v163 = sub nuw nsw i64 %v24, %v156.085
  %6 = tail call i64 @llvm.umin.i64(i64 %v163, i64 8)
  %notmask = shl nsw i64 -1, %6
  %7 = trunc i64 %notmask to i8
  %v1.i39 = xor i8 %7, -1
  %v2.i40 = bitcast i8 %v1.i39 to <8 x i1>
  %v6.i43 = xor i64 %v156.085, -1
  %v7.i = getelementptr double, ptr %v52.i, i64 %v6.i43
  %v10.i44 = getelementptr i8, ptr %v7.i, i64 -56
  %v11.i45 = shufflevector <8 x i1> %v2.i40, <8 x i1> poison, <8 x i32> <i32 7, i32 6, i32 5, i32 4, i32 3, i32 2, i32 1, i32 0>
  %v12.i46 = tail call <8 x double> @llvm.masked.load.v8f64.p0(ptr %v10.i44, <8 x i1> %v11.i45, <8 x double> zeroinitializer)
  %v13.i47 = freeze <8 x double> %v12.i46
  %v14.i48 = shufflevector <8 x double> %v13.i47, <8 x double> poison, <8 x i32> <i32 7, i32 6, i32 5, i32 4, i32 3, i32 2, i32 1, i32 0>
  %v15.i49 = getelementptr double, ptr %2, i64 %v156.085
  tail call void @llvm.masked.store.v8f64.p0(<8 x double> %v14.i48, ptr %v15.i49, <8 x i1> %v2.i40)
  %v175 = add nuw nsw i64 %v156.085, 8
  %v162 = icmp samesign ult i64 %v175, %v24
  br i1 %v162, label %b158, label %b159

b159:                                             ; preds = %b158
  %v178 = add i64 %v121.087, 1
  %exitcond.not = icmp eq i64 %v178, %end
  br i1 %exitcond.not, label %b42, label %b133.preheader
}

; Function Attrs: cold mustprogress nofree noinline norecurse nounwind willreturn memory(argmem: readwrite)
define internal fastcc void @report_index(ptr captures(none) %buffer, i64 %item, i64 %index, i64 range(i64 0, -9223372036854775808) %extent) unnamed_addr #1 {
b0:
  %v2 = cmpxchg ptr %buffer, i32 0, i32 6144 syncscope("device") monotonic monotonic, align 4
  %v4 = extractvalue { i32, i1 } %v2, 1
  %v5 = select i1 %v4, i64 8, i64 24
  %v6 = getelementptr i8, ptr %buffer, i64 %v5
  store i64 %item, ptr %v6, align 8
  %v8 = select i1 %v4, i64 -16, i64 24
  %v9 = getelementptr i8, ptr %buffer, i64 %v8
  store i64 %index, ptr %v9, align 8
  %v11 = select i1 %v4, i64 -8, i64 24
  %v12 = getelementptr i8, ptr %buffer, i64 %v11
  store i64 %extent, ptr %v12, align 8
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: write)
declare void @llvm.assume(i1 noundef) #2

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare i8 @llvm.cttz.i8(i8, i1 immarg) #3

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(read)
declare <8 x double> @llvm.masked.gather.v8f64.v8p0(<8 x ptr>, <8 x i1>, <8 x double>) #4

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: read)
declare <8 x double> @llvm.masked.load.v8f64.p0(ptr captures(none), <8 x i1>, <8 x double>) #5

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: read)
declare <8 x i32> @llvm.masked.load.v8i32.p0(ptr captures(none), <8 x i1>, <8 x i32>) #5

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: write)
declare void @llvm.masked.store.v8f64.p0(<8 x double>, ptr captures(none), <8 x i1>) #6

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.start.p0(ptr captures(none)) #7

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.end.p0(ptr captures(none)) #7

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare i64 @llvm.umin.i64(i64, i64) #8

attributes #0 = { nofree norecurse nounwind memory(readwrite, target_mem0: read, target_mem1: read) "min-legal-vector-width"="256" "prefer-vector-width"="256" }
attributes #1 = { cold mustprogress nofree noinline norecurse nounwind willreturn memory(argmem: readwrite) "min-legal-vector-width"="256" "prefer-vector-width"="256" }
attributes #2 = { mustprogress nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: write) }
attributes #3 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #4 = { mustprogress nocallback nofree nosync nounwind willreturn memory(read) }
attributes #5 = { mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: read) }
attributes #6 = { mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: write) }
attributes #7 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #8 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }

!0 = !{!"branch_weights", !"expected", i32 2000, i32 1}
