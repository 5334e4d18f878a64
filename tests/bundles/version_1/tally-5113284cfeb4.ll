; ModuleID = '<string>'
source_filename = "<string>"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@numba_rt_ndrange1_tally = local_unnamed_addr constant { ptr, i64, i64, i64 } { ptr @run, i64 13, i64 0, i64 0 }

; Function Attrs: nofree norecurse nounwind
define internal void @run(ptr readonly captures(none) %values, ptr readonly captures(none) %space, i64 %begin, i64 %end, ptr readnone captures(none) %frame) #0 {
b0:
  %v2 = load ptr, ptr %values, align 8
  %v3 = getelementptr i8, ptr %values, i64 8
  %v4 = load i64, ptr %v3, align 8
  %v5 = getelementptr i8, ptr %values, i64 16
  %v6 = load ptr, ptr %v5, align 8
  %v9 = getelementptr i8, ptr %values, i64 32
  %v10 = load ptr, ptr %v9, align 8
  %v11 = getelementptr i8, ptr %values, i64 40
  %v12 = load i64, ptr %v11, align 8
  %v13 = getelementptr i8, ptr %values, i64 48
  %v14 = load double, ptr %v13, align 8
  %v15 = getelementptr i8, ptr %values, i64 56
  %v16 = load double, ptr %v15, align 8
  %v17 = getelementptr i8, ptr %values, i64 64
  %v18 = load ptr, ptr %v17, align 8
  %v21 = getelementptr i8, ptr %values, i64 80
  %v22 = load i64, ptr %v21, align 8
  %v23 = getelementptr i8, ptr %values, i64 88
  %v24 = load ptr, ptr %v23, align 8
  %v25 = getelementptr i8, ptr %values, i64 96
  %v26 = load ptr, ptr %v25, align 8
  %v29 = getelementptr i8, ptr %space, i64 32
  %v30 = load i64, ptr %v29, align 8
  %v30.fr = freeze i64 %v30
  %v34 = add i64 %v30.fr, -1
  %v35 = icmp ult i64 %v34, 72057594037927936
  tail call void @llvm.assume(i1 %v35)
  %v41 = add nuw nsw i64 %v30.fr, 15
  %v423 = lshr i64 %v41, 4
  %v44 = and i64 %v30.fr, 15
  %v45 = icmp eq i64 %v44, 0
  %v55491 = icmp slt i64 %begin, %end
  br i1 %v45, label %b50.preheader, label %b180.preheader

b180.preheader:                                   ; preds = %b0
  br i1 %v55491, label %b195.preheader.lr.ph, label %b48

b195.preheader.lr.ph:                             ; preds = %b180.preheader
  %v4.i14 = and i64 %v4, 9223372036854775807
  %v5.i15 = and i64 %v12, 9223372036854775807
  %v66.i = ptrtoint ptr %v24 to i64
  %v67.i = insertelement <16 x i64> poison, i64 %v66.i, i64 0
  %v68.i29 = shufflevector <16 x i64> %v67.i, <16 x i64> poison, <16 x i32> zeroinitializer
  %v28.i = shl i64 %v4, 3
  %v40.i = getelementptr i8, ptr %v26, i64 16
  %v11.i112 = icmp samesign ugt i64 %v30.fr, 16
  %v12.i113 = insertelement <16 x i1> poison, i1 %v11.i112, i64 0
  %v13.i114 = shufflevector <16 x i1> %v12.i113, <16 x i1> poison, <16 x i32> zeroinitializer
  %v4.i125.le = getelementptr i64, ptr %v26, i64 %v423
  %v5.i126.le = getelementptr i8, ptr %v4.i125.le, i64 8
  %v9.i173 = getelementptr i64, ptr %v10, i64 %v5.i15
  %v10.i174 = getelementptr i8, ptr %v9.i173, i64 -8
  %v56.i = fptrunc double %v14 to float
  %v57.i193 = fptrunc double %v16 to float
  %v58.i194 = insertelement <16 x float> poison, float %v56.i, i64 0
  %v59.i195 = shufflevector <16 x float> %v58.i194, <16 x float> poison, <16 x i32> zeroinitializer
  %v61.i196 = fmul contract float %v57.i193, 0.000000e+00
  %v62.i197 = fmul contract float %v56.i, 0.000000e+00
  %v63.i198 = insertelement <16 x float> poison, float %v57.i193, i64 0
  %v64.i = shufflevector <16 x float> %v63.i198, <16 x float> poison, <16 x i32> zeroinitializer
  %v66.i200 = insertelement <16 x float> poison, float %v61.i196, i64 0
  %v67.i201 = shufflevector <16 x float> %v66.i200, <16 x float> poison, <16 x i32> zeroinitializer
  %v69.i = insertelement <16 x float> poison, float %v62.i197, i64 0
  %v70.i203 = shufflevector <16 x float> %v69.i, <16 x float> poison, <16 x i32> zeroinitializer
  %v80.i207 = icmp eq i64 %v22, 4
  %v85.i208 = insertelement <16 x i64> poison, i64 %v22, i64 0
  %v86.i209 = shufflevector <16 x i64> %v85.i208, <16 x i64> poison, <16 x i32> zeroinitializer
  %v87.i210 = mul <16 x i64> %v86.i209, <i64 0, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, i64 11, i64 12, i64 13, i64 14, i64 15>
  %v134.i = getelementptr i8, ptr %v24, i64 32
  %v204.i231 = getelementptr i8, ptr %v24, i64 40
  %v207.i232 = ptrtoint ptr %v204.i231 to i64
  %v208.i = insertelement <16 x i64> poison, i64 %v207.i232, i64 0
  %v209.i = shufflevector <16 x i64> %v208.i, <16 x i64> poison, <16 x i32> zeroinitializer
  %v223.i = insertelement <16 x double> poison, double %v14, i64 0
  %v224.i = shufflevector <16 x double> %v223.i, <16 x double> poison, <16 x i32> zeroinitializer
  %v229.i234 = insertelement <16 x double> poison, double %v16, i64 0
  %v230.i235 = shufflevector <16 x double> %v229.i234, <16 x double> poison, <16 x i32> zeroinitializer
  br label %b195.preheader

b50.preheader:                                    ; preds = %b0
  br i1 %v55491, label %b65.preheader.lr.ph, label %b48

b65.preheader.lr.ph:                              ; preds = %b50.preheader
  %v2.i = and i64 %v4, 9223372036854775807
  %v3.i = and i64 %v12, 9223372036854775807
  %v187.i = ptrtoint ptr %v24 to i64
  %v188.i = insertelement <16 x i64> poison, i64 %v187.i, i64 0
  %v189.i = shufflevector <16 x i64> %v188.i, <16 x i64> poison, <16 x i32> zeroinitializer
  %v26.i = shl i64 %v4, 3
  %v47.i = getelementptr i8, ptr %v26, i64 16
  %v9.i91 = icmp samesign ugt i64 %v30.fr, 16
  %v2.i121.le = getelementptr i64, ptr %v26, i64 %v423
  %v3.i122.le = getelementptr i8, ptr %v2.i121.le, i64 8
  %v7.i132 = getelementptr i64, ptr %v10, i64 %v3.i
  %v8.i133 = getelementptr i8, ptr %v7.i132, i64 -8
  %v97.i151 = fptrunc double %v14 to float
  %v98.i = fptrunc double %v16 to float
  %v99.i152 = insertelement <16 x float> poison, float %v97.i151, i64 0
  %v100.i153 = shufflevector <16 x float> %v99.i152, <16 x float> poison, <16 x i32> zeroinitializer
  %v102.i = fmul contract float %v98.i, 0.000000e+00
  %v103.i154 = fmul contract float %v97.i151, 0.000000e+00
  %v104.i155 = insertelement <16 x float> poison, float %v98.i, i64 0
  %v105.i156 = shufflevector <16 x float> %v104.i155, <16 x float> poison, <16 x i32> zeroinitializer
  %v107.i = insertelement <16 x float> poison, float %v102.i, i64 0
  %v108.i158 = shufflevector <16 x float> %v107.i, <16 x float> poison, <16 x i32> zeroinitializer
  %v110.i = insertelement <16 x float> poison, float %v103.i154, i64 0
  %v111.i = shufflevector <16 x float> %v110.i, <16 x float> poison, <16 x i32> zeroinitializer
  %v121.i = icmp eq i64 %v22, 4
  %v126.i160 = insertelement <16 x i64> poison, i64 %v22, i64 0
  %v127.i = shufflevector <16 x i64> %v126.i160, <16 x i64> poison, <16 x i32> zeroinitializer
  %v128.i = mul <16 x i64> %v127.i, <i64 0, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, i64 11, i64 12, i64 13, i64 14, i64 15>
  %v285.i = getelementptr i8, ptr %v24, i64 32
  %v560.i = getelementptr i8, ptr %v24, i64 40
  %v563.i = ptrtoint ptr %v560.i to i64
  %v564.i = insertelement <16 x i64> poison, i64 %v563.i, i64 0
  %v565.i = shufflevector <16 x i64> %v564.i, <16 x i64> poison, <16 x i32> zeroinitializer
  %v579.i = insertelement <16 x double> poison, double %v14, i64 0
  %v580.i = shufflevector <16 x double> %v579.i, <16 x double> poison, <16 x i32> zeroinitializer
  %v585.i = insertelement <16 x double> poison, double %v16, i64 0
  %v586.i = shufflevector <16 x double> %v585.i, <16 x double> poison, <16 x i32> zeroinitializer
  br label %b65.preheader

b48:                                              ; preds = %b192, %b62, %b180.preheader, %b50.preheader
  ret void

b65.preheader:                                    ; preds = %b65.preheader.lr.ph, %b62
  %v49.0495 = phi i64 [ %begin, %b65.preheader.lr.ph ], [ %v177, %b62 ]
  %v4.i = mul i64 %v49.0495, %v2.i
  %v5.i = add i64 %v4.i, %v2.i
  %v6.i = icmp slt i64 %v4.i, 0
  %v7.i = select i1 %v6.i, i64 %v3.i, i64 0
  %v8.i = add i64 %v7.i, %v4.i
  %v9.i = tail call i64 @llvm.smax.i64(i64 %v8.i, i64 0)
  %v12.i = icmp slt i64 %v8.i, %v3.i
  %v13.i = select i1 %v12.i, i64 %v9.i, i64 %v3.i
  %v14.i = icmp slt i64 %v5.i, 0
  %v15.i = select i1 %v14.i, i64 %v3.i, i64 0
  %v16.i = add i64 %v15.i, %v5.i
  %v17.i = tail call i64 @llvm.smax.i64(i64 %v16.i, i64 0)
  %v18.i = icmp slt i64 %v16.i, %v3.i
  %v19.i = select i1 %v18.i, i64 %v17.i, i64 %v3.i
  %v20.i = sub nsw i64 %v19.i, %v13.i
  %v21.i = tail call i64 @llvm.smax.i64(i64 %v20.i, i64 0)
  %v22.i = icmp eq i64 %v2.i, %v21.i
  %v73 = mul i64 %v49.0495, %v30.fr
  br label %b66

b62:                                              ; preds = %phase0.full.exit, %phase5.full.exit
  %v177 = add nsw i64 %v49.0495, 1
  %exitcond506.not = icmp eq i64 %v177, %end
  br i1 %exitcond506.not, label %b48, label %b65.preheader

b66:                                              ; preds = %b66.backedge, %b65.preheader
  %v64.0466 = phi i64 [ 0, %b65.preheader ], [ %v64.0466.be, %b66.backedge ]
  br i1 %v22.i, label %phase0.full.exit.thread, label %phase0.full.exit

phase0.full.exit:                                 ; preds = %b66
  %v75 = add i64 %v64.0466, %v73
  %v36.i = cmpxchg ptr %v24, i32 0, i32 18432 syncscope("device") monotonic monotonic, align 4
  %v41.i = extractvalue { i32, i1 } %v36.i, 1
  %v43.i = insertelement <16 x i1> <i1 poison, i1 poison, i1 poison, i1 poison, i1 poison, i1 poison, i1 poison, i1 poison, i1 poison, i1 poison, i1 undef, i1 undef, i1 undef, i1 undef, i1 undef, i1 undef>, i1 %v41.i, i64 0
  %v45.i = cmpxchg ptr %v24, i32 0, i32 18432 syncscope("device") monotonic monotonic, align 4
  %v50.i = extractvalue { i32, i1 } %v45.i, 1
  %v52.i = insertelement <16 x i1> %v43.i, i1 %v50.i, i64 1
  %v54.i = cmpxchg ptr %v24, i32 0, i32 18432 syncscope("device") monotonic monotonic, align 4
  %v59.i = extractvalue { i32, i1 } %v54.i, 1
  %v61.i = insertelement <16 x i1> %v52.i, i1 %v59.i, i64 2
  %v63.i = cmpxchg ptr %v24, i32 0, i32 18432 syncscope("device") monotonic monotonic, align 4
  %v68.i = extractvalue { i32, i1 } %v63.i, 1
  %v70.i = insertelement <16 x i1> %v61.i, i1 %v68.i, i64 3
  %v72.i = cmpxchg ptr %v24, i32 0, i32 18432 syncscope("device") monotonic monotonic, align 4
  %v77.i = extractvalue { i32, i1 } %v72.i, 1
  %v79.i = insertelement <16 x i1> %v70.i, i1 %v77.i, i64 4
  %v81.i = cmpxchg ptr %v24, i32 0, i32 18432 syncscope("device") monotonic monotonic, align 4
  %v86.i = extractvalue { i32, i1 } %v81.i, 1
  %v88.i = insertelement <16 x i1> %v79.i, i1 %v86.i, i64 5
  %v90.i = cmpxchg ptr %v24, i32 0, i32 18432 syncscope("device") monotonic monotonic, align 4
  %v95.i = extractvalue { i32, i1 } %v90.i, 1
  %v97.i = insertelement <16 x i1> %v88.i, i1 %v95.i, i64 6
  %v99.i = cmpxchg ptr %v24, i32 0, i32 18432 syncscope("device") monotonic monotonic, align 4
  %v104.i = extractvalue { i32, i1 } %v99.i, 1
  %v106.i = insertelement <16 x i1> %v97.i, i1 %v104.i, i64 7
  %v108.i = cmpxchg ptr %v24, i32 0, i32 18432 syncscope("device") monotonic monotonic, align 4
  %v113.i = extractvalue { i32, i1 } %v108.i, 1
  %v115.i = insertelement <16 x i1> %v106.i, i1 %v113.i, i64 8
  %v117.i = cmpxchg ptr %v24, i32 0, i32 18432 syncscope("device") monotonic monotonic, align 4
  %v122.i = extractvalue { i32, i1 } %v117.i, 1
  %v124.i = insertelement <16 x i1> %v115.i, i1 %v122.i, i64 9
  %v126.i = cmpxchg ptr %v24, i32 0, i32 18432 syncscope("device") monotonic monotonic, align 4
  %v131.i = extractvalue { i32, i1 } %v126.i, 1
  %v133.i = insertelement <16 x i1> %v124.i, i1 %v131.i, i64 10
  %v135.i = cmpxchg ptr %v24, i32 0, i32 18432 syncscope("device") monotonic monotonic, align 4
  %v140.i = extractvalue { i32, i1 } %v135.i, 1
  %v142.i = insertelement <16 x i1> %v133.i, i1 %v140.i, i64 11
  %v144.i = cmpxchg ptr %v24, i32 0, i32 18432 syncscope("device") monotonic monotonic, align 4
  %v149.i = extractvalue { i32, i1 } %v144.i, 1
  %v151.i = insertelement <16 x i1> %v142.i, i1 %v149.i, i64 12
  %v153.i = cmpxchg ptr %v24, i32 0, i32 18432 syncscope("device") monotonic monotonic, align 4
  %v158.i = extractvalue { i32, i1 } %v153.i, 1
  %v160.i = insertelement <16 x i1> %v151.i, i1 %v158.i, i64 13
  %v162.i = cmpxchg ptr %v24, i32 0, i32 18432 syncscope("device") monotonic monotonic, align 4
  %v167.i = extractvalue { i32, i1 } %v162.i, 1
  %v169.i = insertelement <16 x i1> %v160.i, i1 %v167.i, i64 14
  %v171.i = cmpxchg ptr %v24, i32 0, i32 18432 syncscope("device") monotonic monotonic, align 4
  %v176.i = extractvalue { i32, i1 } %v171.i, 1
  %v178.i = insertelement <16 x i1> %v169.i, i1 %v176.i, i64 15
  %v186.i = select <16 x i1> %v178.i, <16 x i64> splat (i64 8), <16 x i64> splat (i64 24)
  %v191.i = add <16 x i64> %v186.i, %v189.i
  %v192.i = insertelement <16 x i64> poison, i64 %v75, i64 0
  %v193.i = shufflevector <16 x i64> %v192.i, <16 x i64> poison, <16 x i32> zeroinitializer
  %v194.i = or disjoint <16 x i64> %v193.i, <i64 0, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, i64 11, i64 12, i64 13, i64 14, i64 15>
  %v195.i = inttoptr <16 x i64> %v191.i to <16 x ptr>
  tail call void @llvm.masked.scatter.v16i64.v16p0(<16 x i64> %v194.i, <16 x ptr> %v195.i, <16 x i1> splat (i1 true))
  %v79 = add nuw nsw i64 %v64.0466, 16
  %v70 = icmp samesign ult i64 %v79, %v30.fr
  br i1 %v70, label %b66.backedge, label %b62

b66.backedge:                                     ; preds = %phase0.full.exit, %phase0.full.exit.thread
  %v64.0466.be = phi i64 [ %v79, %phase0.full.exit ], [ %v79551, %phase0.full.exit.thread ]
  br label %b66

phase0.full.exit.thread:                          ; preds = %b66
  %v79551 = add nuw nsw i64 %v64.0466, 16
  %v70552 = icmp samesign ult i64 %v79551, %v30.fr
  br i1 %v70552, label %b66.backedge, label %b85.lr.ph

b85.lr.ph:                                        ; preds = %phase0.full.exit.thread
  %v10.i36 = mul i64 %v49.0495, %v2.i
  %v11.i37 = icmp slt i64 %v10.i36, 0
  %v13.i39 = select i1 %v11.i37, i64 %v3.i, i64 0
  %v14.i40 = add i64 %v13.i39, %v10.i36
  %v15.i41 = icmp slt i64 %v14.i40, %v3.i
  %v18.i44 = select i1 %v15.i41, i64 %v9.i, i64 %v3.i
  %v19.i45 = getelementptr i64, ptr %v10, i64 %v18.i44
  br label %b85

b85:                                              ; preds = %b85.lr.ph, %phase1.full.exit
  %v83.0470 = phi i64 [ 0, %b85.lr.ph ], [ %v98, %phase1.full.exit ]
  %v2.i34 = icmp eq i64 %v83.0470, 0
  br i1 %v2.i34, label %b23.i, label %phase1.full.exit

b23.i:                                            ; preds = %b85
  tail call void @llvm.memcpy.p0.p0.i64(ptr align 1 %v2, ptr align 1 %v19.i45, i64 %v26.i, i1 false)
  br label %phase1.full.exit

phase1.full.exit:                                 ; preds = %b85, %b23.i
  %v98 = add nuw nsw i64 %v83.0470, 16
  %v89 = icmp samesign ult i64 %v98, %v30.fr
  br i1 %v89, label %b85, label %b104

b104:                                             ; preds = %phase1.full.exit, %b104
  %v102.0473 = phi i64 [ %v117, %b104 ], [ 0, %phase1.full.exit ]
  %v2.i58 = getelementptr i64, ptr %v2, i64 %v102.0473
  %v3.i59 = load <16 x i64>, ptr %v2.i58, align 1
  %v4.i60 = shufflevector <16 x i64> %v3.i59, <16 x i64> poison, <16 x i32> <i32 1, i32 0, i32 3, i32 2, i32 5, i32 4, i32 7, i32 6, i32 9, i32 8, i32 11, i32 10, i32 13, i32 12, i32 15, i32 14>
  %v5.i61 = add <16 x i64> %v4.i60, %v3.i59
  %v6.i62 = shufflevector <16 x i64> %v5.i61, <16 x i64> poison, <16 x i32> <i32 2, i32 3, i32 0, i32 1, i32 6, i32 7, i32 4, i32 5, i32 10, i32 11, i32 8, i32 9, i32 14, i32 15, i32 12, i32 13>
  %v7.i63 = add <16 x i64> %v6.i62, %v5.i61
  %v8.i64 = shufflevector <16 x i64> %v7.i63, <16 x i64> poison, <16 x i32> <i32 4, i32 5, i32 6, i32 7, i32 0, i32 1, i32 2, i32 3, i32 12, i32 13, i32 14, i32 15, i32 8, i32 9, i32 10, i32 11>
  %v9.i65 = add <16 x i64> %v8.i64, %v7.i63
  %v10.i66 = shufflevector <16 x i64> %v9.i65, <16 x i64> poison, <16 x i32> <i32 8, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison>
  %v11.i67 = add <16 x i64> %v10.i66, %v9.i65
  %v12.i68 = extractelement <16 x i64> %v11.i67, i64 0
  %0 = lshr exact i64 %v102.0473, 1
  %v48.i69 = getelementptr i8, ptr %v47.i, i64 %0
  store i64 %v12.i68, ptr %v48.i69, align 1
  %v117 = add nuw nsw i64 %v102.0473, 16
  %v108 = icmp samesign ult i64 %v117, %v30.fr
  br i1 %v108, label %b104, label %b123

b123:                                             ; preds = %b104, %phase3.full.exit
  %v121.0476 = phi i64 [ %v136, %phase3.full.exit ], [ 0, %b104 ]
  %v26.i95 = icmp eq i64 %v121.0476, 0
  %v30.not.i = and i1 %v9.i91, %v26.i95
  br i1 %v30.not.i, label %b47.i100, label %phase3.full.exit

b47.i100:                                         ; preds = %b123
  %v50.i101 = load i64, ptr %v47.i, align 8
  br label %b65.i

b65.i:                                            ; preds = %b47.i100, %b65.i
  %v55.2.i = phi i64 [ 1, %b47.i100 ], [ %v68.i102, %b65.i ]
  %v53.2.i = phi i64 [ %v50.i101, %b47.i100 ], [ %v74.i105, %b65.i ]
  %v68.i102 = add nuw nsw i64 %v55.2.i, 1
  %v72.i103 = getelementptr i64, ptr %v47.i, i64 %v55.2.i
  %v73.i104 = load i64, ptr %v72.i103, align 8
  %v74.i105 = add i64 %v73.i104, %v53.2.i
  store i64 %v74.i105, ptr %v72.i103, align 8
  %v78.i = icmp eq i64 %v68.i102, %v423
  br i1 %v78.i, label %phase3.full.exit, label %b65.i

phase3.full.exit:                                 ; preds = %b65.i, %b123
  %v136 = add nuw nsw i64 %v121.0476, 16
  %v127 = icmp samesign ult i64 %v136, %v30.fr
  br i1 %v127, label %b123, label %b161.lr.ph

b161.lr.ph:                                       ; preds = %phase3.full.exit
  %v4.i123.le = load i64, ptr %v3.i122.le, align 8
  %v168 = mul i64 %v49.0495, %v30.fr
  %v84.i = trunc i64 %v4.i123.le to i16
  %v85.i = insertelement <16 x i16> poison, i16 %v84.i, i64 0
  %v86.i149 = shufflevector <16 x i16> %v85.i, <16 x i16> poison, <16 x i32> zeroinitializer
  %v573.i = insertelement <16 x i64> poison, i64 %v4.i123.le, i64 0
  %v574.i = shufflevector <16 x i64> %v573.i, <16 x i64> poison, <16 x i32> zeroinitializer
  br label %b161

b161:                                             ; preds = %b161.lr.ph, %phase5.full.exit
  %v159.0489 = phi i64 [ 0, %b161.lr.ph ], [ %v174, %phase5.full.exit ]
  %v170 = add i64 %v159.0489, %v168
  %global_id.0.fr.i = freeze i64 %v170
  %v10.i134 = atomicrmw add ptr %v8.i133, i64 %v4.i123.le syncscope("device") monotonic, align 8
  %v14.i135 = atomicrmw add ptr %v8.i133, i64 %v4.i123.le syncscope("device") monotonic, align 8
  %v18.i136 = atomicrmw add ptr %v8.i133, i64 %v4.i123.le syncscope("device") monotonic, align 8
  %v22.i137 = atomicrmw add ptr %v8.i133, i64 %v4.i123.le syncscope("device") monotonic, align 8
  %v26.i138 = atomicrmw add ptr %v8.i133, i64 %v4.i123.le syncscope("device") monotonic, align 8
  %v30.i139 = atomicrmw add ptr %v8.i133, i64 %v4.i123.le syncscope("device") monotonic, align 8
  %v34.i = atomicrmw add ptr %v8.i133, i64 %v4.i123.le syncscope("device") monotonic, align 8
  %v38.i = atomicrmw add ptr %v8.i133, i64 %v4.i123.le syncscope("device") monotonic, align 8
  %v42.i = atomicrmw add ptr %v8.i133, i64 %v4.i123.le syncscope("device") monotonic, align 8
  %v46.i = atomicrmw add ptr %v8.i133, i64 %v4.i123.le syncscope("device") monotonic, align 8
  %v50.i140 = atomicrmw add ptr %v8.i133, i64 %v4.i123.le syncscope("device") monotonic, align 8
  %v54.i141 = atomicrmw add ptr %v8.i133, i64 %v4.i123.le syncscope("device") monotonic, align 8
  %v58.i142 = atomicrmw add ptr %v8.i133, i64 %v4.i123.le syncscope("device") monotonic, align 8
  %v62.i = atomicrmw add ptr %v8.i133, i64 %v4.i123.le syncscope("device") monotonic, align 8
  %v66.i143 = atomicrmw add ptr %v8.i133, i64 %v4.i123.le syncscope("device") monotonic, align 8
  %v70.i144 = atomicrmw add ptr %v8.i133, i64 %v4.i123.le syncscope("device") monotonic, align 8
  %v75.i = getelementptr [12 x i8], ptr %v6, i64 %global_id.0.fr.i
  %v76.i = getelementptr i8, ptr %v75.i, i64 8
  %v77.i145 = ptrtoint ptr %v76.i to i64
  %v78.i146 = insertelement <16 x i64> poison, i64 %v77.i145, i64 0
  %v79.i147 = shufflevector <16 x i64> %v78.i146, <16 x i64> poison, <16 x i32> zeroinitializer
  %v80.i = add <16 x i64> %v79.i147, <i64 0, i64 12, i64 24, i64 36, i64 48, i64 60, i64 72, i64 84, i64 96, i64 108, i64 120, i64 132, i64 144, i64 156, i64 168, i64 180>
  %v81.i148 = inttoptr <16 x i64> %v80.i to <16 x ptr>
  %v82.i = tail call <16 x i16> @llvm.masked.gather.v16i16.v16p0(<16 x ptr> %v81.i148, <16 x i1> splat (i1 true), <16 x i16> poison)
  %v83.i = freeze <16 x i16> %v82.i
  %v87.i = add <16 x i16> %v83.i, %v86.i149
  tail call void @llvm.masked.scatter.v16i16.v16p0(<16 x i16> %v87.i, <16 x ptr> %v81.i148, <16 x i1> splat (i1 true))
  %v94.i = getelementptr i8, ptr %v75.i, i64 4
  %v95.i150 = load <46 x float>, ptr %v94.i, align 1
  %v96.i = shufflevector <46 x float> %v95.i150, <46 x float> poison, <16 x i32> <i32 0, i32 3, i32 6, i32 9, i32 12, i32 15, i32 18, i32 21, i32 24, i32 27, i32 30, i32 33, i32 36, i32 39, i32 42, i32 45>
  %v101.i = fmul contract <16 x float> %v100.i153, %v96.i
  %v106.i157 = fmul contract <16 x float> %v105.i156, %v96.i
  %v109.i = fsub contract <16 x float> %v101.i, %v108.i158
  %v112.i = fadd contract <16 x float> %v111.i, %v106.i157
  %v113.i159 = mul i64 %global_id.0.fr.i, %v22
  %v116.i = getelementptr i8, ptr %v18, i64 %v113.i159
  br i1 %v121.i, label %b139.i, label %b140.i

b139.i:                                           ; preds = %b161
  store <16 x float> %v109.i, ptr %v116.i, align 1
  %v135.i163423 = getelementptr i8, ptr %v116.i, i64 4
  store <16 x float> %v112.i, ptr %v135.i163423, align 1
  br label %b141.i

b140.i:                                           ; preds = %b161
  %v129.i = ptrtoint ptr %v116.i to i64
  %v130.i = insertelement <16 x i64> poison, i64 %v129.i, i64 0
  %v131.i161 = shufflevector <16 x i64> %v130.i, <16 x i64> poison, <16 x i32> zeroinitializer
  %v132.i = add <16 x i64> %v131.i161, %v128.i
  %v133.i162 = inttoptr <16 x i64> %v132.i to <16 x ptr>
  tail call void @llvm.masked.scatter.v16f32.v16p0(<16 x float> %v109.i, <16 x ptr> %v133.i162, <16 x i1> splat (i1 true))
  %v135.i163 = getelementptr i8, ptr %v116.i, i64 4
  %v146.i = ptrtoint ptr %v135.i163 to i64
  %v147.i = insertelement <16 x i64> poison, i64 %v146.i, i64 0
  %v148.i = shufflevector <16 x i64> %v147.i, <16 x i64> poison, <16 x i32> zeroinitializer
  %v149.i165 = add <16 x i64> %v148.i, %v128.i
  %v150.i = inttoptr <16 x i64> %v149.i165 to <16 x ptr>
  tail call void @llvm.masked.scatter.v16f32.v16p0(<16 x float> %v112.i, <16 x ptr> %v150.i, <16 x i1> splat (i1 true))
  br label %b141.i

b141.i:                                           ; preds = %b140.i, %b139.i
  %notsub.i = add i64 %global_id.0.fr.i, -6
  %v166.i = icmp ult i64 %notsub.i, -16
  br i1 %v166.i, label %phase5.full.exit, label %b163.i

b163.i:                                           ; preds = %b141.i
  %v152.i = insertelement <16 x i64> poison, i64 %global_id.0.fr.i, i64 0
  %v153.i166 = shufflevector <16 x i64> %v152.i, <16 x i64> poison, <16 x i32> zeroinitializer
  %v155.i = icmp eq <16 x i64> %v153.i166, <i64 5, i64 4, i64 3, i64 2, i64 1, i64 0, i64 -1, i64 -2, i64 -3, i64 -4, i64 -5, i64 -6, i64 -7, i64 -8, i64 -9, i64 -10>
  %v168.i = bitcast <16 x i1> %v155.i to i16
  switch i16 %v168.i, label %b192.i [
    i16 -1, label %b169.i
    i16 0, label %phase5.full.exit
  ]

b169.i:                                           ; preds = %b163.i
  %v288.i = load atomic i32, ptr %v285.i syncscope("device") monotonic, align 4
  %v290.i = insertelement <16 x i32> <i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 undef, i32 undef, i32 undef, i32 undef, i32 undef, i32 undef>, i32 %v288.i, i64 0
  %v292.i = load atomic i32, ptr %v285.i syncscope("device") monotonic, align 4
  %v294.i = insertelement <16 x i32> %v290.i, i32 %v292.i, i64 1
  %v296.i = load atomic i32, ptr %v285.i syncscope("device") monotonic, align 4
  %v298.i = insertelement <16 x i32> %v294.i, i32 %v296.i, i64 2
  %v300.i = load atomic i32, ptr %v285.i syncscope("device") monotonic, align 4
  %v302.i = insertelement <16 x i32> %v298.i, i32 %v300.i, i64 3
  %v304.i = load atomic i32, ptr %v285.i syncscope("device") monotonic, align 4
  %v306.i = insertelement <16 x i32> %v302.i, i32 %v304.i, i64 4
  %v308.i = load atomic i32, ptr %v285.i syncscope("device") monotonic, align 4
  %v310.i = insertelement <16 x i32> %v306.i, i32 %v308.i, i64 5
  %v312.i = load atomic i32, ptr %v285.i syncscope("device") monotonic, align 4
  %v314.i = insertelement <16 x i32> %v310.i, i32 %v312.i, i64 6
  %v316.i = load atomic i32, ptr %v285.i syncscope("device") monotonic, align 4
  %v318.i = insertelement <16 x i32> %v314.i, i32 %v316.i, i64 7
  %v320.i = load atomic i32, ptr %v285.i syncscope("device") monotonic, align 4
  %v322.i = insertelement <16 x i32> %v318.i, i32 %v320.i, i64 8
  %v324.i = load atomic i32, ptr %v285.i syncscope("device") monotonic, align 4
  %v326.i = insertelement <16 x i32> %v322.i, i32 %v324.i, i64 9
  %v328.i = load atomic i32, ptr %v285.i syncscope("device") monotonic, align 4
  %v330.i = insertelement <16 x i32> %v326.i, i32 %v328.i, i64 10
  %v332.i = load atomic i32, ptr %v285.i syncscope("device") monotonic, align 4
  %v334.i = insertelement <16 x i32> %v330.i, i32 %v332.i, i64 11
  %v336.i = load atomic i32, ptr %v285.i syncscope("device") monotonic, align 4
  %v338.i = insertelement <16 x i32> %v334.i, i32 %v336.i, i64 12
  %v340.i = load atomic i32, ptr %v285.i syncscope("device") monotonic, align 4
  %v342.i = insertelement <16 x i32> %v338.i, i32 %v340.i, i64 13
  %v344.i = load atomic i32, ptr %v285.i syncscope("device") monotonic, align 4
  %v346.i = insertelement <16 x i32> %v342.i, i32 %v344.i, i64 14
  %v348.i = load atomic i32, ptr %v285.i syncscope("device") monotonic, align 4
  %v350.i = insertelement <16 x i32> %v346.i, i32 %v348.i, i64 15
  %v353.i = icmp ult <16 x i32> %v350.i, splat (i32 131072)
  %v362.i = bitcast <16 x i1> %v353.i to i16
  switch i16 %v362.i, label %b381.i [
    i16 -1, label %b363.i
    i16 0, label %phase5.full.exit
  ]

b185.i:                                           ; preds = %b199.i
  %v207.i = icmp ult <16 x i32> %v189.1.i, splat (i32 131072)
  %v211.i = select <16 x i1> %v155.i, <16 x i1> %v207.i, <16 x i1> zeroinitializer
  %1 = bitcast <16 x i1> %v211.i to i16
  %v218.not.i = icmp eq i16 %1, 0
  br i1 %v218.not.i, label %b220.i, label %b225.i

b192.i:                                           ; preds = %b163.i, %b199.i
  %v189.0.i485 = phi <16 x i32> [ %v189.1.i, %b199.i ], [ undef, %b163.i ]
  %v190.0.i484 = phi i64 [ %v204.i, %b199.i ], [ 0, %b163.i ]
  %v197.i = extractelement <16 x i1> %v155.i, i64 %v190.0.i484
  br i1 %v197.i, label %b198.i, label %b199.i

b198.i:                                           ; preds = %b192.i
  %v200.i = load atomic i32, ptr %v285.i syncscope("device") monotonic, align 4
  %v202.i = insertelement <16 x i32> %v189.0.i485, i32 %v200.i, i64 %v190.0.i484
  br label %b199.i

b199.i:                                           ; preds = %b198.i, %b192.i
  %v189.1.i = phi <16 x i32> [ %v202.i, %b198.i ], [ %v189.0.i485, %b192.i ]
  %v204.i = add nuw nsw i64 %v190.0.i484, 1
  %exitcond504.not = icmp eq i64 %v204.i, 16
  br i1 %exitcond504.not, label %b185.i, label %b192.i

b220.i:                                           ; preds = %b226.i, %b185.i
  %v240.0.i = phi <16 x i64> [ %4, %b226.i ], [ zeroinitializer, %b185.i ]
  %v173.0.i = phi <16 x i1> [ %v246.i, %b226.i ], [ zeroinitializer, %b185.i ]
  %2 = bitcast <16 x i1> %v173.0.i to i16
  %v253.not.i = icmp eq i16 %2, 0
  br i1 %v253.not.i, label %phase5.full.exit, label %phase5.full.exit.sink.split

b225.i:                                           ; preds = %b185.i, %b232.i
  %v222.0.i487 = phi <16 x i32> [ %v222.1.i, %b232.i ], [ undef, %b185.i ]
  %v223.0.i486 = phi i64 [ %v237.i, %b232.i ], [ 0, %b185.i ]
  %v230.i = extractelement <16 x i1> %v211.i, i64 %v223.0.i486
  br i1 %v230.i, label %b231.i, label %b232.i

b226.i:                                           ; preds = %b232.i
  %v242.i = icmp ult <16 x i32> %v222.1.i, splat (i32 131072)
  %v246.i = select <16 x i1> %v211.i, <16 x i1> %v242.i, <16 x i1> zeroinitializer
  %3 = zext nneg <16 x i32> %v222.1.i to <16 x i64>
  %4 = shl nuw nsw <16 x i64> %3, splat (i64 3)
  br label %b220.i

b231.i:                                           ; preds = %b225.i
  %v233.i = atomicrmw add ptr %v285.i, i32 4 syncscope("device") monotonic, align 4
  %v235.i = insertelement <16 x i32> %v222.0.i487, i32 %v233.i, i64 %v223.0.i486
  br label %b232.i

b232.i:                                           ; preds = %b231.i, %b225.i
  %v222.1.i = phi <16 x i32> [ %v235.i, %b231.i ], [ %v222.0.i487, %b225.i ]
  %v237.i = add nuw nsw i64 %v223.0.i486, 1
  %exitcond505.not = icmp eq i64 %v237.i, 16
  br i1 %exitcond505.not, label %b226.i, label %b225.i

b363.i:                                           ; preds = %b169.i
  %v443.i = atomicrmw add ptr %v285.i, i32 4 syncscope("device") monotonic, align 4
  %v445.i = insertelement <16 x i32> <i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 undef, i32 undef, i32 undef, i32 undef, i32 undef, i32 undef>, i32 %v443.i, i64 0
  %v447.i = atomicrmw add ptr %v285.i, i32 4 syncscope("device") monotonic, align 4
  %v449.i = insertelement <16 x i32> %v445.i, i32 %v447.i, i64 1
  %v451.i = atomicrmw add ptr %v285.i, i32 4 syncscope("device") monotonic, align 4
  %v453.i = insertelement <16 x i32> %v449.i, i32 %v451.i, i64 2
  %v455.i = atomicrmw add ptr %v285.i, i32 4 syncscope("device") monotonic, align 4
  %v457.i = insertelement <16 x i32> %v453.i, i32 %v455.i, i64 3
  %v459.i = atomicrmw add ptr %v285.i, i32 4 syncscope("device") monotonic, align 4
  %v461.i = insertelement <16 x i32> %v457.i, i32 %v459.i, i64 4
  %v463.i = atomicrmw add ptr %v285.i, i32 4 syncscope("device") monotonic, align 4
  %v465.i = insertelement <16 x i32> %v461.i, i32 %v463.i, i64 5
  %v467.i = atomicrmw add ptr %v285.i, i32 4 syncscope("device") monotonic, align 4
  %v469.i = insertelement <16 x i32> %v465.i, i32 %v467.i, i64 6
  %v471.i = atomicrmw add ptr %v285.i, i32 4 syncscope("device") monotonic, align 4
  %v473.i = insertelement <16 x i32> %v469.i, i32 %v471.i, i64 7
  %v475.i = atomicrmw add ptr %v285.i, i32 4 syncscope("device") monotonic, align 4
  %v477.i = insertelement <16 x i32> %v473.i, i32 %v475.i, i64 8
  %v479.i = atomicrmw add ptr %v285.i, i32 4 syncscope("device") monotonic, align 4
  %v481.i = insertelement <16 x i32> %v477.i, i32 %v479.i, i64 9
  %v483.i = atomicrmw add ptr %v285.i, i32 4 syncscope("device") monotonic, align 4
  %v485.i = insertelement <16 x i32> %v481.i, i32 %v483.i, i64 10
  %v487.i = atomicrmw add ptr %v285.i, i32 4 syncscope("device") monotonic, align 4
  %v489.i = insertelement <16 x i32> %v485.i, i32 %v487.i, i64 11
  %v491.i = atomicrmw add ptr %v285.i, i32 4 syncscope("device") monotonic, align 4
  %v493.i = insertelement <16 x i32> %v489.i, i32 %v491.i, i64 12
  %v495.i = atomicrmw add ptr %v285.i, i32 4 syncscope("device") monotonic, align 4
  %v497.i = insertelement <16 x i32> %v493.i, i32 %v495.i, i64 13
  %v499.i = atomicrmw add ptr %v285.i, i32 4 syncscope("device") monotonic, align 4
  %v501.i = insertelement <16 x i32> %v497.i, i32 %v499.i, i64 14
  %v503.i = atomicrmw add ptr %v285.i, i32 4 syncscope("device") monotonic, align 4
  %v505.i = insertelement <16 x i32> %v501.i, i32 %v503.i, i64 15
  %v509.i = icmp ult <16 x i32> %v505.i, splat (i32 131072)
  %v518.i = bitcast <16 x i1> %v509.i to i16
  switch i16 %v518.i, label %b529.i [
    i16 -1, label %b519.i
    i16 0, label %phase5.full.exit
  ]

b376.i:                                           ; preds = %b388.i
  %v397.i = icmp ult <16 x i32> %v378.1.i, splat (i32 131072)
  %v400.i = select <16 x i1> %v353.i, <16 x i1> %v397.i, <16 x i1> zeroinitializer
  %5 = bitcast <16 x i1> %v400.i to i16
  %v407.not.i = icmp eq i16 %5, 0
  br i1 %v407.not.i, label %phase5.full.exit, label %b408.i

b381.i:                                           ; preds = %b169.i, %b388.i
  %v379.0.i483 = phi i64 [ %v393.i, %b388.i ], [ 0, %b169.i ]
  %v378.0.i482 = phi <16 x i32> [ %v378.1.i, %b388.i ], [ undef, %b169.i ]
  %v386.i = extractelement <16 x i1> %v353.i, i64 %v379.0.i483
  br i1 %v386.i, label %b387.i, label %b388.i

b387.i:                                           ; preds = %b381.i
  %v389.i = atomicrmw add ptr %v285.i, i32 4 syncscope("device") monotonic, align 4
  %v391.i = insertelement <16 x i32> %v378.0.i482, i32 %v389.i, i64 %v379.0.i483
  br label %b388.i

b388.i:                                           ; preds = %b387.i, %b381.i
  %v378.1.i = phi <16 x i32> [ %v391.i, %b387.i ], [ %v378.0.i482, %b381.i ]
  %v393.i = add nuw nsw i64 %v379.0.i483, 1
  %exitcond503.not = icmp eq i64 %v393.i, 16
  br i1 %exitcond503.not, label %b376.i, label %b381.i

b408.i:                                           ; preds = %b376.i
  %6 = zext nneg <16 x i32> %v378.1.i to <16 x i64>
  %7 = shl nuw nsw <16 x i64> %6, splat (i64 3)
  br label %phase5.full.exit.sink.split

b519.i:                                           ; preds = %b363.i
  %v562.i = zext nneg <16 x i32> %v505.i to <16 x i64>
  %v566.i = shl nuw nsw <16 x i64> %v562.i, splat (i64 3)
  br label %phase5.full.exit.sink.split

b529.i:                                           ; preds = %b363.i
  %v533.i = zext nneg <16 x i32> %v505.i to <16 x i64>
  %v537.i = shl nuw nsw <16 x i64> %v533.i, splat (i64 3)
  br label %phase5.full.exit.sink.split

phase5.full.exit.sink.split:                      ; preds = %b220.i, %b529.i, %b519.i, %b408.i
  %v240.0.i.sink = phi <16 x i64> [ %v537.i, %b529.i ], [ %7, %b408.i ], [ %v566.i, %b519.i ], [ %v240.0.i, %b220.i ]
  %v173.0.i.sink576 = phi <16 x i1> [ %v509.i, %b529.i ], [ %v400.i, %b408.i ], [ splat (i1 true), %b519.i ], [ %v173.0.i, %b220.i ]
  %v263.i = add <16 x i64> %v240.0.i.sink, %v565.i
  %v264.i = inttoptr <16 x i64> %v263.i to <16 x ptr>
  tail call void @llvm.masked.scatter.v16i64.v16p0(<16 x i64> zeroinitializer, <16 x ptr> %v264.i, <16 x i1> %v173.0.i.sink576)
  %v267.i = add <16 x i64> %v263.i, splat (i64 8)
  %v271.i = inttoptr <16 x i64> %v267.i to <16 x ptr>
  tail call void @llvm.masked.scatter.v16i64.v16p0(<16 x i64> %v574.i, <16 x ptr> %v271.i, <16 x i1> %v173.0.i.sink576)
  %v274.i = add <16 x i64> %v263.i, splat (i64 16)
  %v277.i = inttoptr <16 x i64> %v274.i to <16 x ptr>
  tail call void @llvm.masked.scatter.v16f64.v16p0(<16 x double> %v580.i, <16 x ptr> %v277.i, <16 x i1> %v173.0.i.sink576)
  %v280.i = add <16 x i64> %v263.i, splat (i64 24)
  %v283.i = inttoptr <16 x i64> %v280.i to <16 x ptr>
  tail call void @llvm.masked.scatter.v16f64.v16p0(<16 x double> %v586.i, <16 x ptr> %v283.i, <16 x i1> %v173.0.i.sink576)
  br label %phase5.full.exit

phase5.full.exit:                                 ; preds = %phase5.full.exit.sink.split, %b141.i, %b163.i, %b169.i, %b220.i, %b363.i, %b376.i
  %v174 = add nuw nsw i64 %v159.0489, 16
  %v165 = icmp samesign ult i64 %v174, %v30.fr
  br i1 %v165, label %b161, label %b62

b195.preheader:                                   ; preds = %b195.preheader.lr.ph, %b192
  %v179.0462 = phi i64 [ %begin, %b195.preheader.lr.ph ], [ %v331, %b192 ]
  %v205 = mul i64 %v179.0462, %v30.fr
  %v6.i16 = mul i64 %v179.0462, %v4.i14
  %v7.i17 = add i64 %v6.i16, %v4.i14
  %v8.i18 = icmp slt i64 %v6.i16, 0
  %v9.i19 = select i1 %v8.i18, i64 %v5.i15, i64 0
  %v10.i = add i64 %v9.i19, %v6.i16
  %v11.i = tail call i64 @llvm.smax.i64(i64 %v10.i, i64 0)
  %v14.i20 = icmp slt i64 %v10.i, %v5.i15
  %v15.i21 = select i1 %v14.i20, i64 %v11.i, i64 %v5.i15
  %v16.i22 = icmp slt i64 %v7.i17, 0
  %v17.i23 = select i1 %v16.i22, i64 %v5.i15, i64 0
  %v18.i24 = add i64 %v17.i23, %v7.i17
  %v19.i25 = tail call i64 @llvm.smax.i64(i64 %v18.i24, i64 0)
  %v20.i26 = icmp slt i64 %v18.i24, %v5.i15
  %v21.i27 = select i1 %v20.i26, i64 %v19.i25, i64 %v5.i15
  %v22.i28 = sub nsw i64 %v21.i27, %v15.i21
  %v23.i = tail call i64 @llvm.smax.i64(i64 %v22.i28, i64 0)
  %v24.i = icmp eq i64 %v4.i14, %v23.i
  br label %b196

b192:                                             ; preds = %phase0.partial.exit, %phase5.partial.exit
  %v331 = add nsw i64 %v179.0462, 1
  %exitcond502.not = icmp eq i64 %v331, %end
  br i1 %exitcond502.not, label %b48, label %b195.preheader

b196:                                             ; preds = %b196.backedge, %b195.preheader
  %v194.0434 = phi i64 [ 0, %b195.preheader ], [ %v194.0434.be, %b196.backedge ]
  %v201 = sub nuw nsw i64 %v30.fr, %v194.0434
  %8 = tail call i64 @llvm.umin.i64(i64 %v201, i64 16)
  %notmask10 = shl nsw i64 -1, %8
  %9 = trunc i64 %notmask10 to i16
  %v1.i = xor i16 %9, -1
  %v2.i13 = bitcast i16 %v1.i to <16 x i1>
  br i1 %v24.i, label %phase0.partial.exit.thread, label %b40.i

b40.i:                                            ; preds = %b196, %b47.i
  %v38.0.i431 = phi i64 [ %v57.i, %b47.i ], [ 0, %b196 ]
  %v37.0.i430 = phi <16 x i1> [ %v37.1.i, %b47.i ], [ undef, %b196 ]
  %v45.i33 = extractelement <16 x i1> %v2.i13, i64 %v38.0.i431
  br i1 %v45.i33, label %b46.i, label %b47.i

b46.i:                                            ; preds = %b40.i
  %v48.i = cmpxchg ptr %v24, i32 0, i32 18432 syncscope("device") monotonic monotonic, align 4
  %v53.i = extractvalue { i32, i1 } %v48.i, 1
  %v55.i = insertelement <16 x i1> %v37.0.i430, i1 %v53.i, i64 %v38.0.i431
  br label %b47.i

b47.i:                                            ; preds = %b46.i, %b40.i
  %v37.1.i = phi <16 x i1> [ %v55.i, %b46.i ], [ %v37.0.i430, %b40.i ]
  %v57.i = add nuw nsw i64 %v38.0.i431, 1
  %exitcond.not = icmp eq i64 %v57.i, 16
  br i1 %exitcond.not, label %phase0.partial.exit, label %b40.i

phase0.partial.exit:                              ; preds = %b47.i
  %v207 = add i64 %v194.0434, %v205
  %v65.i = select <16 x i1> %v37.1.i, <16 x i64> splat (i64 8), <16 x i64> splat (i64 24)
  %v70.i30 = add <16 x i64> %v65.i, %v68.i29
  %v71.i = insertelement <16 x i64> poison, i64 %v207, i64 0
  %v72.i31 = shufflevector <16 x i64> %v71.i, <16 x i64> poison, <16 x i32> zeroinitializer
  %v73.i = add <16 x i64> %v72.i31, <i64 0, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10, i64 11, i64 12, i64 13, i64 14, i64 15>
  %v74.i = inttoptr <16 x i64> %v70.i30 to <16 x ptr>
  tail call void @llvm.masked.scatter.v16i64.v16p0(<16 x i64> %v73.i, <16 x ptr> %v74.i, <16 x i1> %v2.i13)
  %v213 = add nuw nsw i64 %v194.0434, 16
  %v200 = icmp samesign ult i64 %v213, %v30.fr
  br i1 %v200, label %b196.backedge, label %b192

b196.backedge:                                    ; preds = %phase0.partial.exit, %phase0.partial.exit.thread
  %v194.0434.be = phi i64 [ %v213, %phase0.partial.exit ], [ %v213561, %phase0.partial.exit.thread ]
  br label %b196

phase0.partial.exit.thread:                       ; preds = %b196
  %v213561 = add nuw nsw i64 %v194.0434, 16
  %v200562 = icmp samesign ult i64 %v213561, %v30.fr
  br i1 %v200562, label %b196.backedge, label %b219.lr.ph

b219.lr.ph:                                       ; preds = %phase0.partial.exit.thread
  %v12.i48 = mul i64 %v179.0462, %v4.i14
  %v13.i49 = icmp slt i64 %v12.i48, 0
  %v15.i51 = select i1 %v13.i49, i64 %v5.i15, i64 0
  %v16.i52 = add i64 %v15.i51, %v12.i48
  %v17.i53 = icmp slt i64 %v16.i52, %v5.i15
  %v20.i56 = select i1 %v17.i53, i64 %v11.i, i64 %v5.i15
  %v21.i57 = getelementptr i64, ptr %v10, i64 %v20.i56
  br label %b219

b219:                                             ; preds = %b219.lr.ph, %phase1.partial.exit
  %v217.0437 = phi i64 [ 0, %b219.lr.ph ], [ %v236, %phase1.partial.exit ]
  %v4.i46 = icmp eq i64 %v217.0437, 0
  br i1 %v4.i46, label %b25.i, label %phase1.partial.exit

b25.i:                                            ; preds = %b219
  tail call void @llvm.memcpy.p0.p0.i64(ptr align 1 %v2, ptr align 1 %v21.i57, i64 %v28.i, i1 false)
  br label %phase1.partial.exit

phase1.partial.exit:                              ; preds = %b219, %b25.i
  %v236 = add nuw nsw i64 %v217.0437, 16
  %v223 = icmp samesign ult i64 %v236, %v30.fr
  br i1 %v223, label %b219, label %b242

b242:                                             ; preds = %phase1.partial.exit, %phase2.partial.exit
  %v240.0440 = phi i64 [ %v259, %phase2.partial.exit ], [ 0, %phase1.partial.exit ]
  %v247 = sub nuw nsw i64 %v30.fr, %v240.0440
  %10 = tail call i64 @llvm.umin.i64(i64 %v247, i64 16)
  %notmask7 = shl nsw i64 -1, %10
  %11 = trunc i64 %notmask7 to i16
  %v1.i70 = xor i16 %11, -1
  %v2.i71 = bitcast i16 %v1.i70 to <16 x i1>
  %v30.i = and <16 x i1> %v2.i71, <i1 true, i1 false, i1 false, i1 false, i1 false, i1 false, i1 false, i1 false, i1 false, i1 false, i1 false, i1 false, i1 false, i1 false, i1 false, i1 false>
  %12 = bitcast <16 x i1> %v30.i to i16
  %v37.not.i = icmp eq i16 %12, 0
  br i1 %v37.not.i, label %phase2.partial.exit, label %b38.i

b38.i:                                            ; preds = %b242
  %v4.i72 = getelementptr i64, ptr %v2, i64 %v240.0440
  %v5.i73 = tail call <16 x i64> @llvm.masked.load.v16i64.p0(ptr %v4.i72, <16 x i1> %v2.i71, <16 x i64> zeroinitializer)
  %v6.i74 = freeze <16 x i64> %v5.i73
  %v7.i75 = select <16 x i1> %v2.i71, <16 x i64> %v6.i74, <16 x i64> zeroinitializer
  %v8.i76 = shufflevector <16 x i64> %v7.i75, <16 x i64> poison, <16 x i32> <i32 1, i32 0, i32 3, i32 2, i32 5, i32 4, i32 7, i32 6, i32 9, i32 8, i32 11, i32 10, i32 13, i32 12, i32 15, i32 14>
  %v9.i77 = add <16 x i64> %v8.i76, %v7.i75
  %v10.i78 = shufflevector <16 x i64> %v9.i77, <16 x i64> poison, <16 x i32> <i32 2, i32 3, i32 0, i32 1, i32 6, i32 7, i32 4, i32 5, i32 10, i32 11, i32 8, i32 9, i32 14, i32 15, i32 12, i32 13>
  %v11.i79 = add <16 x i64> %v10.i78, %v9.i77
  %v12.i80 = shufflevector <16 x i64> %v11.i79, <16 x i64> poison, <16 x i32> <i32 4, i32 5, i32 6, i32 7, i32 0, i32 1, i32 2, i32 3, i32 12, i32 13, i32 14, i32 15, i32 8, i32 9, i32 10, i32 11>
  %v13.i81 = add <16 x i64> %v12.i80, %v11.i79
  %v14.i82 = shufflevector <16 x i64> %v13.i81, <16 x i64> poison, <16 x i32> <i32 8, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison>
  %v15.i83 = add <16 x i64> %v14.i82, %v13.i81
  %v16.i84 = extractelement <16 x i64> %v15.i83, i64 0
  %13 = lshr exact i64 %v240.0440, 1
  %v41.i85 = getelementptr i8, ptr %v40.i, i64 %13
  store i64 %v16.i84, ptr %v41.i85, align 1
  br label %phase2.partial.exit

phase2.partial.exit:                              ; preds = %b242, %b38.i
  %v259 = add nuw nsw i64 %v240.0440, 16
  %v246 = icmp samesign ult i64 %v259, %v30.fr
  br i1 %v246, label %b242, label %b265

b265:                                             ; preds = %phase2.partial.exit, %phase3.partial.exit
  %v263.0443 = phi i64 [ %v282, %phase3.partial.exit ], [ 0, %phase2.partial.exit ]
  %v270 = sub nuw nsw i64 %v30.fr, %v263.0443
  %14 = tail call i64 @llvm.umin.i64(i64 %v270, i64 16)
  %notmask5 = shl nsw i64 -1, %14
  %15 = trunc i64 %notmask5 to i16
  %v1.i106 = xor i16 %15, -1
  %v2.i107 = bitcast i16 %v1.i106 to <16 x i1>
  %v7.i109 = insertelement <16 x i64> poison, i64 %v263.0443, i64 0
  %v8.i110 = shufflevector <16 x i64> %v7.i109, <16 x i64> poison, <16 x i32> zeroinitializer
  %v10.i111 = icmp eq <16 x i64> %v8.i110, <i64 0, i64 -1, i64 -2, i64 -3, i64 -4, i64 -5, i64 -6, i64 -7, i64 -8, i64 -9, i64 -10, i64 -11, i64 -12, i64 -13, i64 -14, i64 -15>
  %16 = and <16 x i1> %v10.i111, %v2.i107
  %v24.i115 = select <16 x i1> %16, <16 x i1> %v13.i114, <16 x i1> zeroinitializer
  %17 = bitcast <16 x i1> %v24.i115 to i16
  %v31.not.i = icmp eq i16 %17, 0
  br i1 %v31.not.i, label %phase3.partial.exit, label %b32.i116

b32.i116:                                         ; preds = %b265
  %v35.i = load i64, ptr %v40.i, align 8
  br label %b50.i

b50.i:                                            ; preds = %b32.i116, %b50.i
  %v38.1.i = phi i64 [ %v35.i, %b32.i116 ], [ %v59.i119, %b50.i ]
  %v40.1.i = phi i64 [ 1, %b32.i116 ], [ %v53.i117, %b50.i ]
  %v53.i117 = add nuw nsw i64 %v40.1.i, 1
  %v57.i118 = getelementptr i64, ptr %v40.i, i64 %v40.1.i
  %v58.i = load i64, ptr %v57.i118, align 8
  %v59.i119 = add i64 %v58.i, %v38.1.i
  store i64 %v59.i119, ptr %v57.i118, align 8
  %v63.i120 = icmp eq i64 %v53.i117, %v423
  br i1 %v63.i120, label %phase3.partial.exit, label %b50.i

phase3.partial.exit:                              ; preds = %b50.i, %b265
  %v282 = add nuw nsw i64 %v263.0443, 16
  %v269 = icmp samesign ult i64 %v282, %v30.fr
  br i1 %v269, label %b265, label %b311.lr.ph

b311.lr.ph:                                       ; preds = %phase3.partial.exit
  %v6.i127.le = load i64, ptr %v5.i126.le, align 8
  %v320 = mul i64 %v179.0462, %v30.fr
  %v38.i182 = trunc i64 %v6.i127.le to i16
  %v39.i = insertelement <16 x i16> poison, i16 %v38.i182, i64 0
  %v40.i183 = shufflevector <16 x i16> %v39.i, <16 x i16> poison, <16 x i32> zeroinitializer
  %v217.i = insertelement <16 x i64> poison, i64 %v6.i127.le, i64 0
  %v218.i = shufflevector <16 x i64> %v217.i, <16 x i64> poison, <16 x i32> zeroinitializer
  br label %b311

b311:                                             ; preds = %b311.lr.ph, %phase5.partial.exit
  %v309.0456 = phi i64 [ 0, %b311.lr.ph ], [ %v328, %phase5.partial.exit ]
  %v316 = sub nuw nsw i64 %v30.fr, %v309.0456
  %18 = tail call i64 @llvm.umin.i64(i64 %v316, i64 16)
  %notmask = shl nsw i64 -1, %18
  %19 = trunc i64 %notmask to i16
  %v1.i168 = xor i16 %19, -1
  %v2.i169 = bitcast i16 %v1.i168 to <16 x i1>
  br label %b14.i

b14.i:                                            ; preds = %b311, %b21.i
  %v12.0.i449 = phi i64 [ 0, %b311 ], [ %v26.i243, %b21.i ]
  %v19.i242 = extractelement <16 x i1> %v2.i169, i64 %v12.0.i449
  br i1 %v19.i242, label %b20.i, label %b21.i

b15.i:                                            ; preds = %b21.i
  %v322 = add i64 %v309.0456, %v320
  %v29.i176 = getelementptr [12 x i8], ptr %v6, i64 %v322
  %v30.i177 = getelementptr i8, ptr %v29.i176, i64 8
  %v31.i178 = ptrtoint ptr %v30.i177 to i64
  %v32.i = insertelement <16 x i64> poison, i64 %v31.i178, i64 0
  %v33.i = shufflevector <16 x i64> %v32.i, <16 x i64> poison, <16 x i32> zeroinitializer
  %v34.i179 = add <16 x i64> %v33.i, <i64 0, i64 12, i64 24, i64 36, i64 48, i64 60, i64 72, i64 84, i64 96, i64 108, i64 120, i64 132, i64 144, i64 156, i64 168, i64 180>
  %v35.i180 = inttoptr <16 x i64> %v34.i179 to <16 x ptr>
  %v36.i181 = tail call <16 x i16> @llvm.masked.gather.v16i16.v16p0(<16 x ptr> %v35.i180, <16 x i1> %v2.i169, <16 x i16> zeroinitializer)
  %v37.i = freeze <16 x i16> %v36.i181
  %v41.i184 = add <16 x i16> %v37.i, %v40.i183
  tail call void @llvm.masked.scatter.v16i16.v16p0(<16 x i16> %v41.i184, <16 x ptr> %v35.i180, <16 x i1> %v2.i169)
  %v48.i185 = getelementptr i8, ptr %v29.i176, i64 4
  %v49.i186 = ptrtoint ptr %v48.i185 to i64
  %v50.i187 = insertelement <16 x i64> poison, i64 %v49.i186, i64 0
  %v51.i188 = shufflevector <16 x i64> %v50.i187, <16 x i64> poison, <16 x i32> zeroinitializer
  %v52.i189 = add <16 x i64> %v51.i188, <i64 0, i64 12, i64 24, i64 36, i64 48, i64 60, i64 72, i64 84, i64 96, i64 108, i64 120, i64 132, i64 144, i64 156, i64 168, i64 180>
  %v53.i190 = inttoptr <16 x i64> %v52.i189 to <16 x ptr>
  %v54.i191 = tail call <16 x float> @llvm.masked.gather.v16f32.v16p0(<16 x ptr> %v53.i190, <16 x i1> %v2.i169, <16 x float> zeroinitializer)
  %v55.i192 = freeze <16 x float> %v54.i191
  %v60.i = fmul contract <16 x float> %v59.i195, %v55.i192
  %v65.i199 = fmul contract <16 x float> %v64.i, %v55.i192
  %v68.i202 = fsub contract <16 x float> %v60.i, %v67.i201
  %v71.i204 = fadd contract <16 x float> %v70.i203, %v65.i199
  %v72.i205 = mul i64 %v322, %v22
  %v75.i206 = getelementptr i8, ptr %v18, i64 %v72.i205
  br i1 %v80.i207, label %b98.i, label %b99.i

b20.i:                                            ; preds = %b14.i
  %v22.i244 = atomicrmw add ptr %v10.i174, i64 %v6.i127.le syncscope("device") monotonic, align 8
  br label %b21.i

b21.i:                                            ; preds = %b20.i, %b14.i
  %v26.i243 = add nuw nsw i64 %v12.0.i449, 1
  %exitcond499.not = icmp eq i64 %v26.i243, 16
  br i1 %exitcond499.not, label %b15.i, label %b14.i

b98.i:                                            ; preds = %b15.i
  tail call void @llvm.masked.store.v16f32.p0(<16 x float> %v68.i202, ptr %v75.i206, <16 x i1> %v2.i169)
  %v94.i214425 = getelementptr i8, ptr %v75.i206, i64 4
  tail call void @llvm.masked.store.v16f32.p0(<16 x float> %v71.i204, ptr %v94.i214425, <16 x i1> %v2.i169)
  br label %b100.i

b99.i:                                            ; preds = %b15.i
  %v88.i211 = ptrtoint ptr %v75.i206 to i64
  %v89.i = insertelement <16 x i64> poison, i64 %v88.i211, i64 0
  %v90.i212 = shufflevector <16 x i64> %v89.i, <16 x i64> poison, <16 x i32> zeroinitializer
  %v91.i213 = add <16 x i64> %v90.i212, %v87.i210
  %v92.i = inttoptr <16 x i64> %v91.i213 to <16 x ptr>
  tail call void @llvm.masked.scatter.v16f32.v16p0(<16 x float> %v68.i202, <16 x ptr> %v92.i, <16 x i1> %v2.i169)
  %v94.i214 = getelementptr i8, ptr %v75.i206, i64 4
  %v105.i218 = ptrtoint ptr %v94.i214 to i64
  %v106.i219 = insertelement <16 x i64> poison, i64 %v105.i218, i64 0
  %v107.i220 = shufflevector <16 x i64> %v106.i219, <16 x i64> poison, <16 x i32> zeroinitializer
  %v108.i221 = add <16 x i64> %v107.i220, %v87.i210
  %v109.i222 = inttoptr <16 x i64> %v108.i221 to <16 x ptr>
  tail call void @llvm.masked.scatter.v16f32.v16p0(<16 x float> %v71.i204, <16 x ptr> %v109.i222, <16 x i1> %v2.i169)
  br label %b100.i

b100.i:                                           ; preds = %b99.i, %b98.i
  %v111.i223 = insertelement <16 x i64> poison, i64 %v322, i64 0
  %v112.i224 = shufflevector <16 x i64> %v111.i223, <16 x i64> poison, <16 x i32> zeroinitializer
  %v114.i = icmp eq <16 x i64> %v112.i224, <i64 5, i64 4, i64 3, i64 2, i64 1, i64 0, i64 -1, i64 -2, i64 -3, i64 -4, i64 -5, i64 -6, i64 -7, i64 -8, i64 -9, i64 -10>
  %v124.i225 = and <16 x i1> %v114.i, %v2.i169
  %20 = bitcast <16 x i1> %v124.i225 to i16
  %v131.not.i = icmp eq i16 %20, 0
  br i1 %v131.not.i, label %b133.i, label %b140.i237

b133.i:                                           ; preds = %b141.i228, %b100.i
  %v135.0.i = phi ptr [ %v134.i, %b141.i228 ], [ undef, %b100.i ]
  %v118.0.i = phi <16 x i1> [ %v159.i, %b141.i228 ], [ zeroinitializer, %b100.i ]
  %21 = bitcast <16 x i1> %v118.0.i to i16
  %v166.not.i = icmp eq i16 %21, 0
  br i1 %v166.not.i, label %b168.i, label %b173.i

b140.i237:                                        ; preds = %b100.i, %b147.i
  %v137.0.i452 = phi <16 x i32> [ %v137.1.i, %b147.i ], [ undef, %b100.i ]
  %v138.0.i451 = phi i64 [ %v152.i239, %b147.i ], [ 0, %b100.i ]
  %v145.i238 = extractelement <16 x i1> %v124.i225, i64 %v138.0.i451
  br i1 %v145.i238, label %b146.i, label %b147.i

b141.i228:                                        ; preds = %b147.i
  %v155.i229 = icmp ult <16 x i32> %v137.1.i, splat (i32 131072)
  %v159.i = select <16 x i1> %v124.i225, <16 x i1> %v155.i229, <16 x i1> zeroinitializer
  br label %b133.i

b146.i:                                           ; preds = %b140.i237
  %v148.i240 = load atomic i32, ptr %v134.i syncscope("device") monotonic, align 4
  %v150.i241 = insertelement <16 x i32> %v137.0.i452, i32 %v148.i240, i64 %v138.0.i451
  br label %b147.i

b147.i:                                           ; preds = %b146.i, %b140.i237
  %v137.1.i = phi <16 x i32> [ %v150.i241, %b146.i ], [ %v137.0.i452, %b140.i237 ]
  %v152.i239 = add nuw nsw i64 %v138.0.i451, 1
  %exitcond500.not = icmp eq i64 %v152.i239, 16
  br i1 %exitcond500.not, label %b141.i228, label %b140.i237

b168.i:                                           ; preds = %b174.i, %b133.i
  %v119.0.i = phi <16 x i1> [ %v194.i230, %b174.i ], [ zeroinitializer, %b133.i ]
  %v188.0.i = phi <16 x i64> [ %24, %b174.i ], [ zeroinitializer, %b133.i ]
  %22 = bitcast <16 x i1> %v119.0.i to i16
  %v201.not.i = icmp eq i16 %22, 0
  br i1 %v201.not.i, label %phase5.partial.exit, label %b202.i

b173.i:                                           ; preds = %b133.i, %b180.i
  %v171.0.i454 = phi i64 [ %v185.i, %b180.i ], [ 0, %b133.i ]
  %v170.0.i453 = phi <16 x i32> [ %v170.1.i, %b180.i ], [ undef, %b133.i ]
  %v178.i236 = extractelement <16 x i1> %v118.0.i, i64 %v171.0.i454
  br i1 %v178.i236, label %b179.i, label %b180.i

b174.i:                                           ; preds = %b180.i
  %v190.i = icmp ult <16 x i32> %v170.1.i, splat (i32 131072)
  %v194.i230 = select <16 x i1> %v118.0.i, <16 x i1> %v190.i, <16 x i1> zeroinitializer
  %23 = zext nneg <16 x i32> %v170.1.i to <16 x i64>
  %24 = shl nuw nsw <16 x i64> %23, splat (i64 3)
  br label %b168.i

b179.i:                                           ; preds = %b173.i
  %v181.i = atomicrmw add ptr %v135.0.i, i32 4 syncscope("device") monotonic, align 4
  %v183.i = insertelement <16 x i32> %v170.0.i453, i32 %v181.i, i64 %v171.0.i454
  br label %b180.i

b180.i:                                           ; preds = %b179.i, %b173.i
  %v170.1.i = phi <16 x i32> [ %v183.i, %b179.i ], [ %v170.0.i453, %b173.i ]
  %v185.i = add nuw nsw i64 %v171.0.i454, 1
  %exitcond501.not = icmp eq i64 %v185.i, 16
  br i1 %exitcond501.not, label %b174.i, label %b173.i

b202.i:                                           ; preds = %b168.i
  %v211.i233 = add <16 x i64> %v188.0.i, %v209.i
  %v212.i = inttoptr <16 x i64> %v211.i233 to <16 x ptr>
  tail call void @llvm.masked.scatter.v16i64.v16p0(<16 x i64> zeroinitializer, <16 x ptr> %v212.i, <16 x i1> %v119.0.i)
  %v215.i = add <16 x i64> %v211.i233, splat (i64 8)
  %v219.i = inttoptr <16 x i64> %v215.i to <16 x ptr>
  tail call void @llvm.masked.scatter.v16i64.v16p0(<16 x i64> %v218.i, <16 x ptr> %v219.i, <16 x i1> %v119.0.i)
  %v222.i = add <16 x i64> %v211.i233, splat (i64 16)
  %v225.i = inttoptr <16 x i64> %v222.i to <16 x ptr>
  tail call void @llvm.masked.scatter.v16f64.v16p0(<16 x double> %v224.i, <16 x ptr> %v225.i, <16 x i1> %v119.0.i)
  %v228.i = add <16 x i64> %v211.i233, splat (i64 24)
  %v231.i = inttoptr <16 x i64> %v228.i to <16 x ptr>
  tail call void @llvm.masked.scatter.v16f64.v16p0(<16 x double> %v230.i235, <16 x ptr> %v231.i, <16 x i1> %v119.0.i)
  br label %phase5.partial.exit

phase5.partial.exit:                              ; preds = %b168.i, %b202.i
  %v328 = add nuw nsw i64 %v309.0456, 16
  %v315 = icmp samesign ult i64 %v328, %v30.fr
  br i1 %v315, label %b311, label %b192
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: write)
declare void @llvm.assume(i1 noundef) #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(read)
declare <16 x float> @llvm.masked.gather.v16f32.v16p0(<16 x ptr>, <16 x i1>, <16 x float>) #2

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(read)
declare <16 x i16> @llvm.masked.gather.v16i16.v16p0(<16 x ptr>, <16 x i1>, <16 x i16>) #2

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: read)
declare <16 x i64> @llvm.masked.load.v16i64.p0(ptr captures(none), <16 x i1>, <16 x i64>) #3

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(write)
declare void @llvm.masked.scatter.v16f64.v16p0(<16 x double>, <16 x ptr>, <16 x i1>) #4

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(write)
declare void @llvm.masked.scatter.v16i64.v16p0(<16 x i64>, <16 x ptr>, <16 x i1>) #4

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(write)
declare void @llvm.masked.scatter.v16f32.v16p0(<16 x float>, <16 x ptr>, <16 x i1>) #4

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(write)
declare void @llvm.masked.scatter.v16i16.v16p0(<16 x i16>, <16 x ptr>, <16 x i1>) #4

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: write)
declare void @llvm.masked.store.v16f32.p0(<16 x float>, ptr captures(none), <16 x i1>) #5

; Function Attrs: mustprogress nocallback nofree nounwind willreturn memory(argmem: readwrite)
declare void @llvm.memcpy.p0.p0.i64(ptr noalias writeonly captures(none), ptr noalias readonly captures(none), i64, i1 immarg) #6

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare i64 @llvm.smax.i64(i64, i64) #7

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare i64 @llvm.umin.i64(i64, i64) #8

attributes #0 = { nofree norecurse nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: write) }
attributes #2 = { mustprogress nocallback nofree nosync nounwind willreturn memory(read) }
attributes #3 = { mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: read) }
attributes #4 = { mustprogress nocallback nofree nosync nounwind willreturn memory(write) }
attributes #5 = { mustprogress nocallback nofree nosync nounwind willreturn memory(argmem: write) }
attributes #6 = { mustprogress nocallback nofree nounwind willreturn memory(argmem: readwrite) }
attributes #7 = { mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #8 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
