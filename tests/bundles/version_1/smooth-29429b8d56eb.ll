; ModuleID = '<string>'
source_filename = "<string>"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@numba_rt_range2_smooth = local_unnamed_addr constant { ptr, i64, i64, i64 } { ptr @run, i64 8, i64 123, i64 0 }

; Function Attrs: nofree nounwind memory(readwrite, inaccessiblemem: write, target_mem0: write, target_mem1: write)
define internal void @run(ptr readonly captures(none) %values, ptr readonly captures(none) %space, i64 %begin, i64 %end, ptr readnone captures(none) %frame) #0 {
b0:
  %v19 = getelementptr i8, ptr %space, i64 16
  %v20 = load i64, ptr %v19, align 8
  %v25 = udiv i64 %begin, %v20
  %v26 = add i64 %end, -1
  %v27 = udiv i64 %v26, %v20
  %v28 = add i64 %v27, 1
  %v3530 = icmp slt i64 %v25, %v28
  br i1 %v3530, label %b31.lr.ph, label %b32

b31.lr.ph:                                        ; preds = %b0
  %v3 = getelementptr i8, ptr %values, i64 8
  %v4 = load ptr, ptr %v3, align 8
  %v9 = getelementptr i8, ptr %values, i64 32
  %v10 = load ptr, ptr %v9, align 8
  %v15 = getelementptr i8, ptr %values, i64 56
  %v16 = load ptr, ptr %v15, align 8
  %v11 = getelementptr i8, ptr %values, i64 40
  %v12 = load i64, ptr %v11, align 8
  %v7 = getelementptr i8, ptr %values, i64 24
  %v8 = load i64, ptr %v7, align 8
  %v2 = load float, ptr %values, align 8
  %v2.i = fcmp ogt float %v2, 1.000000e+00
  %v182.i = and i64 %v12, 9223372036854775807
  %v183.i = and i64 %v8, 9223372036854775807
  %v204.i = fpext float %v2 to double
  %v205.i = insertelement <16 x double> poison, double %v204.i, i64 0
  %v206.i = shufflevector <16 x double> %v205.i, <16 x double> poison, <16 x i32> zeroinitializer
  %v216.i = shl i64 %v12, 3
  %v218.i = icmp eq i64 %v216.i, 8
  %v223.i = insertelement <16 x i64> poison, i64 %v216.i, i64 0
  %v224.i = shufflevector <16 x i64> %v223.i, <16 x i64> poison, <16 x i32> zeroinitializer
  %v225.i = mul <16 x i64> %v224.i, <i64 0, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, i64 11, i64 12, i64 13, i64 14, i64 15>
  %v171.i = ptrtoint ptr %v16 to i64
  %v172.i = insertelement <16 x i64> poison, i64 %v171.i, i64 0
  %v173.i = shufflevector <16 x i64> %v172.i, <16 x i64> poison, <16 x i32> zeroinitializer
  br label %b31

b31:                                              ; preds = %b31.lr.ph, %b58
  %v29.031 = phi i64 [ %v25, %b31.lr.ph ], [ %v64, %b58 ]
  %v36 = mul i64 %v29.031, %v20
  %v37 = sub i64 %begin, %v36
  %v38 = tail call i64 @llvm.smax.i64(i64 %v37, i64 0)
  %v39 = sub i64 %end, %v36
  %v40 = tail call i64 @llvm.smin.i64(i64 %v39, i64 %v20)
  %v41 = sub i64 %v40, %v38
  %v42 = and i64 %v41, 15
  %v43 = sub i64 %v40, %v42
  %v5025 = icmp slt i64 %v38, %v43
  br i1 %v5025, label %b46.lr.ph, label %b47

b46.lr.ph:                                        ; preds = %b31
  %v184.i = add nuw nsw i64 %v29.031, 1
  %v185.i = mul i64 %v184.i, %v183.i
  %v186.i = getelementptr double, ptr %v4, i64 %v185.i
  %v189.i = mul i64 %v29.031, %v183.i
  %v190.i = getelementptr double, ptr %v4, i64 %v189.i
  %v193.i = add nuw nsw i64 %v29.031, 2
  %v194.i = mul i64 %v193.i, %v183.i
  %v195.i = getelementptr double, ptr %v4, i64 %v194.i
  %v212.i = getelementptr double, ptr %v10, i64 %v29.031
  br label %b46

b32:                                              ; preds = %b58, %b0
  ret void

b46:                                              ; preds = %b46.lr.ph, %row.full.exit
  %v44.026 = phi i64 [ %v38, %b46.lr.ph ], [ %v54, %row.full.exit ]
  %v51 = icmp samesign ult i64 %v44.026, 72057594037927936
  tail call void @llvm.assume(i1 %v51)
  br i1 %v2.i, label %b7.i, label %b8.i

b7.i:                                             ; preds = %b46
  %v10.i = add i64 %v44.026, %v36
  %v17.i = cmpxchg ptr %v16, i32 0, i32 3072 syncscope("device") monotonic monotonic, align 4
  %v18.i = extractvalue { i32, i1 } %v17.i, 0
  %v20.i = insertelement <16 x i32> <i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 undef, i32 undef, i32 undef, i32 undef, i32 undef, i32 undef>, i32 %v18.i, i64 0
  %v26.i = cmpxchg ptr %v16, i32 0, i32 3072 syncscope("device") monotonic monotonic, align 4
  %v27.i = extractvalue { i32, i1 } %v26.i, 0
  %v29.i = insertelement <16 x i32> %v20.i, i32 %v27.i, i64 1
  %v35.i = cmpxchg ptr %v16, i32 0, i32 3072 syncscope("device") monotonic monotonic, align 4
  %v36.i = extractvalue { i32, i1 } %v35.i, 0
  %v38.i = insertelement <16 x i32> %v29.i, i32 %v36.i, i64 2
  %v44.i = cmpxchg ptr %v16, i32 0, i32 3072 syncscope("device") monotonic monotonic, align 4
  %v45.i = extractvalue { i32, i1 } %v44.i, 0
  %v47.i = insertelement <16 x i32> %v38.i, i32 %v45.i, i64 3
  %v53.i = cmpxchg ptr %v16, i32 0, i32 3072 syncscope("device") monotonic monotonic, align 4
  %v54.i = extractvalue { i32, i1 } %v53.i, 0
  %v56.i = insertelement <16 x i32> %v47.i, i32 %v54.i, i64 4
  %v62.i = cmpxchg ptr %v16, i32 0, i32 3072 syncscope("device") monotonic monotonic, align 4
  %v63.i = extractvalue { i32, i1 } %v62.i, 0
  %v65.i = insertelement <16 x i32> %v56.i, i32 %v63.i, i64 5
  %v71.i = cmpxchg ptr %v16, i32 0, i32 3072 syncscope("device") monotonic monotonic, align 4
  %v72.i = extractvalue { i32, i1 } %v71.i, 0
  %v74.i = insertelement <16 x i32> %v65.i, i32 %v72.i, i64 6
  %v80.i = cmpxchg ptr %v16, i32 0, i32 3072 syncscope("device") monotonic monotonic, align 4
  %v81.i = extractvalue { i32, i1 } %v80.i, 0
  %v83.i = insertelement <16 x i32> %v74.i, i32 %v81.i, i64 7
  %v89.i = cmpxchg ptr %v16, i32 0, i32 3072 syncscope("device") monotonic monotonic, align 4
  %v90.i = extractvalue { i32, i1 } %v89.i, 0
  %v92.i = insertelement <16 x i32> %v83.i, i32 %v90.i, i64 8
  %v98.i = cmpxchg ptr %v16, i32 0, i32 3072 syncscope("device") monotonic monotonic, align 4
  %v99.i = extractvalue { i32, i1 } %v98.i, 0
  %v101.i = insertelement <16 x i32> %v92.i, i32 %v99.i, i64 9
  %v107.i = cmpxchg ptr %v16, i32 0, i32 3072 syncscope("device") monotonic monotonic, align 4
  %v108.i = extractvalue { i32, i1 } %v107.i, 0
  %v110.i = insertelement <16 x i32> %v101.i, i32 %v108.i, i64 10
  %v116.i = cmpxchg ptr %v16, i32 0, i32 3072 syncscope("device") monotonic monotonic, align 4
  %v117.i = extractvalue { i32, i1 } %v116.i, 0
  %v119.i = insertelement <16 x i32> %v110.i, i32 %v117.i, i64 11
  %v125.i = cmpxchg ptr %v16, i32 0, i32 3072 syncscope("device") monotonic monotonic, align 4
  %v126.i = extractvalue { i32, i1 } %v125.i, 0
  %v128.i = insertelement <16 x i32> %v119.i, i32 %v126.i, i64 12
  %v134.i = cmpxchg ptr %v16, i32 0, i32 3072 syncscope("device") monotonic monotonic, align 4
  %v135.i = extractvalue { i32, i1 } %v134.i, 0
  %v137.i = insertelement <16 x i32> %v128.i, i32 %v135.i, i64 13
  %v143.i = cmpxchg ptr %v16, i32 0, i32 3072 syncscope("device") monotonic monotonic, align 4
  %v144.i = extractvalue { i32, i1 } %v143.i, 0
  %v146.i = insertelement <16 x i32> %v137.i, i32 %v144.i, i64 14
  %v152.i = cmpxchg ptr %v16, i32 0, i32 3072 syncscope("device") monotonic monotonic, align 4
  %v153.i = extractvalue { i32, i1 } %v152.i, 0
  %v155.i = insertelement <16 x i32> %v146.i, i32 %v153.i, i64 15
  %v167.i = icmp eq <16 x i32> %v155.i, zeroinitializer
  %v170.i = select <16 x i1> %v167.i, <16 x i64> splat (i64 8), <16 x i64> splat (i64 24)
  %v175.i = add <16 x i64> %v170.i, %v173.i
  %v176.i = insertelement <16 x i64> poison, i64 %v10.i, i64 0
  %v177.i = shufflevector <16 x i64> %v176.i, <16 x i64> poison, <16 x i32> zeroinitializer
  %v178.i = add <16 x i64> %v177.i, <i64 0, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, i64 11, i64 12, i64 13, i64 14, i64 15>
  %v179.i = inttoptr <16 x i64> %v175.i to <16 x ptr>
  tail call void @llvm.masked.scatter.v16i64.v16p0(<16 x i64> %v178.i, <16 x ptr> %v179.i, <16 x i1> splat (i1 true))
  br label %row.full.exit

b8.i:                                             ; preds = %b46
  %v187.i = getelementptr double, ptr %v186.i, i64 %v44.026
  %v188.i = load <16 x double>, ptr %v187.i, align 1
  %v191.i = getelementptr double, ptr %v190.i, i64 %v44.026
  %v192.i = load <16 x double>, ptr %v191.i, align 1
  %v196.i = getelementptr double, ptr %v195.i, i64 %v44.026
  %v197.i = load <16 x double>, ptr %v196.i, align 1
  %v198.i = fsub contract <16 x double> %v192.i, %v197.i
  %v199.i = shufflevector <16 x double> %v198.i, <16 x double> poison, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>
  %v200.i = tail call <8 x double> @_ZGVeN8v_sin(<8 x double> %v199.i)
  %v201.i = shufflevector <16 x double> %v198.i, <16 x double> poison, <8 x i32> <i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
  %v202.i = tail call <8 x double> @_ZGVeN8v_sin(<8 x double> %v201.i)
  %v203.i = shufflevector <8 x double> %v200.i, <8 x double> %v202.i, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
  %v207.i = fmul contract <16 x double> %v206.i, %v203.i
  %v208.i = fadd contract <16 x double> %v188.i, %v207.i
  %v209.i = mul i64 %v44.026, %v182.i
  %v213.i = getelementptr double, ptr %v212.i, i64 %v209.i
  br i1 %v218.i, label %b219.i, label %b220.i

b219.i:                                           ; preds = %b8.i
  store <16 x double> %v208.i, ptr %v213.i, align 1
  br label %row.full.exit

b220.i:                                           ; preds = %b8.i
  %v226.i = ptrtoint ptr %v213.i to i64
  %v227.i = insertelement <16 x i64> poison, i64 %v226.i, i64 0
  %v228.i = shufflevector <16 x i64> %v227.i, <16 x i64> poison, <16 x i32> zeroinitializer
  %v229.i = add <16 x i64> %v228.i, %v225.i
  %v230.i = inttoptr <16 x i64> %v229.i to <16 x ptr>
  tail call void @llvm.masked.scatter.v16f64.v16p0(<16 x double> %v208.i, <16 x ptr> %v230.i, <16 x i1> splat (i1 true))
  br label %row.full.exit

row.full.exit:                                    ; preds = %b7.i, %b219.i, %b220.i
  %v54 = add nuw nsw i64 %v44.026, 16
  %v50 = icmp samesign ult i64 %v54, %v43
  br i1 %v50, label %b46, label %b47

b47:                                              ; preds = %row.full.exit, %b31
  %v56.not = icmp eq i64 %v42, 0
  br i1 %v56.not, label %b58, label %b57

b57:                                              ; preds = %b47
  %v59 = icmp ult i64 %v43, 72057594037927936
  tail call void @llvm.assume(i1 %v59)
  %notmask = shl nsw i64 -1, %v42
  %0 = trunc nsw i64 %notmask to i16
  %v1.i = xor i16 %0, -1
  %v2.i1 = bitcast i16 %v1.i to <16 x i1>
  br i1 %v2.i, label %b21.i, label %b10.i

b10.i:                                            ; preds = %b57
  %v63.i3 = add nuw nsw i64 %v29.031, 1
  %v64.i = mul i64 %v63.i3, %v183.i
  %v65.i4 = getelementptr double, ptr %v4, i64 %v64.i
  %v66.i = getelementptr double, ptr %v65.i4, i64 %v43
  %v67.i = tail call <16 x double> @llvm.masked.load.v16f64.p0(ptr %v66.i, <16 x i1> %v2.i1, <16 x double> zeroinitializer)
  %v68.i = freeze <16 x double> %v67.i
  %v69.i = mul i64 %v29.031, %v183.i
  %v70.i = getelementptr double, ptr %v4, i64 %v69.i
  %v71.i5 = getelementptr double, ptr %v70.i, i64 %v43
  %v72.i6 = tail call <16 x double> @llvm.masked.load.v16f64.p0(ptr %v71.i5, <16 x i1> %v2.i1, <16 x double> zeroinitializer)
  %v73.i = freeze <16 x double> %v72.i6
  %v74.i7 = add nuw nsw i64 %v29.031, 2
  %v75.i = mul i64 %v74.i7, %v183.i
  %v76.i = getelementptr double, ptr %v4, i64 %v75.i
  %v77.i = getelementptr double, ptr %v76.i, i64 %v43
  %v78.i = tail call <16 x double> @llvm.masked.load.v16f64.p0(ptr %v77.i, <16 x i1> %v2.i1, <16 x double> zeroinitializer)
  %v79.i = freeze <16 x double> %v78.i
  %v80.i8 = fsub contract <16 x double> %v73.i, %v79.i
  %v81.i9 = select <16 x i1> %v2.i1, <16 x double> %v80.i8, <16 x double> splat (double 1.000000e+00)
  %v82.i = shufflevector <16 x double> %v81.i9, <16 x double> poison, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>
  %v83.i10 = tail call <8 x double> @_ZGVeN8v_sin(<8 x double> %v82.i)
  %v84.i = shufflevector <16 x double> %v81.i9, <16 x double> poison, <8 x i32> <i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
  %v85.i = tail call <8 x double> @_ZGVeN8v_sin(<8 x double> %v84.i)
  %v86.i = shufflevector <8 x double> %v83.i10, <8 x double> %v85.i, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
  %v90.i12 = fmul contract <16 x double> %v206.i, %v86.i
  %v91.i = fadd contract <16 x double> %v68.i, %v90.i12
  %v92.i13 = mul i64 %v43, %v182.i
  %v95.i = getelementptr double, ptr %v10, i64 %v29.031
  %v96.i = getelementptr double, ptr %v95.i, i64 %v92.i13
  br i1 %v218.i, label %b102.i, label %b103.i

b21.i:                                            ; preds = %b57, %b28.i
  %v19.0.i29 = phi i64 [ %v38.i22, %b28.i ], [ 0, %b57 ]
  %v17.0.i28 = phi <16 x i32> [ %v17.1.i, %b28.i ], [ undef, %b57 ]
  %v26.i21 = extractelement <16 x i1> %v2.i1, i64 %v19.0.i29
  br i1 %v26.i21, label %b27.i, label %b28.i

b22.i:                                            ; preds = %b28.i
  %v12.i = add i64 %v43, %v36
  %v46.i = icmp eq <16 x i32> %v17.1.i, zeroinitializer
  %v49.i = select <16 x i1> %v46.i, <16 x i64> splat (i64 8), <16 x i64> splat (i64 24)
  %v54.i19 = add <16 x i64> %v49.i, %v173.i
  %v55.i = insertelement <16 x i64> poison, i64 %v12.i, i64 0
  %v56.i20 = shufflevector <16 x i64> %v55.i, <16 x i64> poison, <16 x i32> zeroinitializer
  %v57.i = add <16 x i64> %v56.i20, <i64 0, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, i64 11, i64 12, i64 13, i64 14, i64 15>
  %v58.i = inttoptr <16 x i64> %v54.i19 to <16 x ptr>
  tail call void @llvm.masked.scatter.v16i64.v16p0(<16 x i64> %v57.i, <16 x ptr> %v58.i, <16 x i1> %v2.i1)
  br label %b58

b27.i:                                            ; preds = %b21.i
  %v29.i23 = cmpxchg ptr %v16, i32 0, i32 3072 syncscope("device") monotonic monotonic, align 4
  %v30.i = extractvalue { i32, i1 } %v29.i23, 0
  %v32.i = insertelement <16 x i32> %v17.0.i28, i32 %v30.i, i64 %v19.0.i29
  br label %b28.i

b28.i:                                            ; preds = %b27.i, %b21.i
  %v17.1.i = phi <16 x i32> [ %v32.i, %b27.i ], [ %v17.0.i28, %b21.i ]
  %v38.i22 = add nuw nsw i64 %v19.0.i29, 1
  %exitcond.not = icmp eq i64 %v38.i22, 16
  br i1 %exitcond.not, label %b22.i, label %b21.i

b102.i:                                           ; preds = %b10.i
  tail call void @llvm.masked.store.v16f64.p0(<16 x double> %v91.i, ptr %v96.i, <16 x i1> %v2.i1)
  br label %b58

b103.i:                                           ; preds = %b10.i
  %v109.i = ptrtoint ptr %v96.i to i64
  %v110.i18 = insertelement <16 x i64> poison, i64 %v109.i, i64 0
  %v111.i = shufflevector <16 x i64> %v110.i18, <16 x i64> poison, <16 x i32> zeroinitializer
  %v112.i = add <16 x i64> %v111.i, %v225.i
  %v113.i = inttoptr <16 x i64> %v112.i to <16 x ptr>
  tail call void @llvm.masked.scatter.v16f64.v16p0(<16 x double> %v91.i, <16 x ptr> %v113.i, <16 x i1> %v2.i1)
  br label %b58

b58:                                              ; preds = %b103.i, %b102.i, %b22.i, %b47
  %v64 = add nsw i64 %v29.031, 1
  %v35 = icmp slt i64 %v64, %v28
  br i1 %v35, label %b31, label %b32
}

; Function Attrs: mustprogress nofree nosync nounwind willreturn memory(none)
declare <8 x double> @_ZGVeN8v_sin(<8 x double>) local_unnamed_addr #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: write)
declare void @llvm.assume(i1 noundef) #2

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: read)
declare <16 x double> @llvm.masked.load.v16f64.p0(ptr captures(none), <16 x i1>, <16 x double>) #3

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(write)
declare void @llvm.masked.scatter.v16f64.v16p0(<16 x double>, <16 x ptr>, <16 x i1>) #4

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(write)
declare void @llvm.masked.scatter.v16i64.v16p0(<16 x i64>, <16 x ptr>, <16 x i1>) #4

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: write)
declare void @llvm.masked.store.v16f64.p0(<16 x double>, ptr captures(none), <16 x i1>) #5

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare i64 @llvm.smax.i64(i64, i64) #6

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare i64 @llvm.smin.i64(i64, i64) #6

attributes #0 = { nofree nounwind memory(readwrite, inaccessiblemem: write, target_mem0: write, target_mem1: write) "min-legal-vector-width"="512" "prefer-vector-width"="512" }
attributes #1 = { mustprogress nofree nosync nounwind willreturn memory(none) }
attributes #2 = { mustprogress nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: write) }
attributes #3 = { mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: read) }
attributes #4 = { mustprogress nocallback nofree nosync nounwind willreturn memory(write) }
attributes #5 = { mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: write) }
attributes #6 = { mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
