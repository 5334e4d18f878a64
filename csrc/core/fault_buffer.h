/* What kernels raise and print. An rt_fault is one launch's fault buffer, with what explains it. */
#ifndef RT_CORE_FAULT_BUFFER_H
#define RT_CORE_FAULT_BUFFER_H

#include "core/objects.h"

/* The two ways of rt_fault_for_launch. The first gives NULL, with no cause recorded, if no buffer
 * is spare. Call the second without the GIL. */
rt_fault *rt_fault_reuse(numba_rt_queue *queue, numba_rt_program *program,
                         const numba_rt_index_space *space);
rt_fault *rt_fault_allocate(numba_rt_queue *queue, numba_rt_program *program,
                            const numba_rt_index_space *space);
/* The address that the kernel is given. */
void *rt_fault_buffer(const rt_fault *fault);
numba_rt_program *rt_fault_program(const rt_fault *fault);
/* These five take NULL. The first is for a back end that could not finish the launch. */
void rt_fault_out_of_memory(rt_fault *fault);
void rt_fault_retain(rt_fault *fault);
void rt_fault_release(rt_fault *fault);
/* Writes what a finished command printed, once. Call it with no lock held. */
void rt_fault_flush(rt_fault *fault);
/* Hands the fault of a finished command, if one happened, to a queue. */
void rt_fault_post(rt_fault *fault, numba_rt_queue *queue);

/* Fails with the queue's posted fault, if it has one. */
int rt_fault_check(numba_rt_queue *queue);
/* The same, or else with the fault of a finished command that this thread has waited for. */
int rt_fault_check_own(rt_fault *fault, numba_rt_queue *queue);
void rt_faults_before_fork(void);
void rt_faults_after_fork(void);

#endif
